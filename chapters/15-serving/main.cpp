// The one place where the command line meets the chapters.
#include "01-loading/given/checkpoint.h"
#include "12-engine/given/model_loader.h"
#include "15-serving/answer_parser.h"
#include "15-serving/given/json_object.h"
#include "15-serving/given/measure_ceilings.h"
#include "15-serving/given/whole_engine.h"
#include "cli/cli.h"

int main(int argc, char** argv) {
  using namespace tinyinfer;
  const auto make = [](EngineOptions options) { return make_whole_engine(std::move(options)); };
  const api::ServingChapter serving{make_answer_parser, make_json_object_constraint};
  return run_cli(argc, argv, {make, summarize_tensors, storage_for, measure_ceilings, serving});
}
