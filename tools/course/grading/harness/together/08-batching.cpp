// Chapters 1 to 8 as one engine, from the weights file to the answers that transformers gives.
#include <catch2/catch_test_macros.hpp>

#include <map>
#include <vector>

#include "02-memory/given/model.h"
#include "08-batching/given/generate.h"
#include "support/folders.h"

namespace tinyinfer::test {
namespace {

// Short ones. The last repeats the first, so that a prefix is reused.
constexpr int kCases[] = {0, 4, 0};

void require_pockets_answers(Scheduler& scheduler, SchedulerLimits limits) {
  const ModelConfig config = load_model_config(pocket_folder());
  const Model model = load_model(pocket_folder(), config);
  const std::vector<ExpectedAnswer> answers = pocket_answers();
  std::map<RequestId, std::vector<TokenId>> expected;
  RequestId id = 0;
  for (const int index : kCases) {
    scheduler.add({id, answers[index].prompt_ids, 20, config.eos_ids});
    expected[id++] = answers[index].output_ids;
  }

  const auto generated = generate_all(model.weights, scheduler, limits);
  for (const auto& [request, reference_ids] : expected) {
    CHECK(generated.at(request) == reference_ids);
  }
}

TEST_CASE("static batches give the reference engine's answers", "[together]") {
  const SchedulerLimits limits{.max_sequences = 3, .max_rows = 20, .max_length = 64, .blocks = 12};
  require_pockets_answers(*make_static_scheduler(limits), limits);
}

TEST_CASE("continuous batches give the reference engine's answers", "[together]") {
  const SchedulerLimits limits{
      .max_sequences = 3, .max_rows = 20, .max_length = 64, .blocks = 5, .prefix_caching = true};
  require_pockets_answers(*make_continuous_scheduler(limits), limits);
}

}  // namespace
}  // namespace tinyinfer::test
