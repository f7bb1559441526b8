// The real program, which drafts whenever it can.
#include <memory>
#include <utility>

#include "12-engine/given/model_loader.h"
#include "15-serving/answer_parser.h"
#include "15-serving/given/json_object.h"
#include "15-serving/given/measure_ceilings.h"
#include "15-serving/given/whole_engine.h"
#include "cli/cli.h"
#include "support/eager_clock.h"

namespace tinyinfer {
namespace {

std::unique_ptr<Engine> make_eager_engine(EngineOptions options) {
  return test::with_eager_clock(
      [&](Clock clock) { return make_whole_engine(std::move(options), std::move(clock)); });
}

}  // namespace
}  // namespace tinyinfer

int main(int argc, char** argv) {
  return tinyinfer::run_cli(
      argc, argv,
      {.make_engine = tinyinfer::make_eager_engine,
       .storage_for = tinyinfer::storage_for,
       .measure_ceilings = tinyinfer::measure_ceilings,
       .serving = {tinyinfer::make_answer_parser, tinyinfer::make_json_object_constraint}});
}
