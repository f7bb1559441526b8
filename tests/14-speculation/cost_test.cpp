// How much the engine drafts. All times come from a model of the costs, and none from a clock.
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <utility>

#include "14-speculation/drafting_client.h"
#include "14-speculation/given/draft_budget.h"
#include "14-speculation/given/draft_lengths.h"
#include "14-speculation/given/speculative_engine.h"

namespace tinyinfer::test {
namespace {

constexpr double kMostSlowdown = 1.08;

// Of a step with drafts, for each sequence, and in ordinary steps.
struct Outcome {
  int tokens = 1;
  double time = 1;
};

double seconds_for(int sequences) {
  return 0.001 * (1 + sequences / 16.0);
}

// Returns the time for `tokens` tokens of each sequence, in ordinary steps.
double simulate(DraftBudget& budget, int sequences, int tokens, Outcome drafted) {
  const double step_seconds = seconds_for(sequences);
  double time = 0;
  while (tokens > 0) {
    const bool drafts = budget.allows(sequences);
    const Outcome outcome = drafts ? drafted : Outcome();
    if (drafts) {
      budget.note_speculative(sequences, sequences * outcome.tokens, step_seconds * outcome.time);
    } else {
      budget.note_ordinary(sequences, step_seconds);
    }
    tokens -= outcome.tokens;
    time += outcome.time;
  }
  return time;
}

int steps_until_allowed(DraftBudget& budget, int sequences) {
  int steps = 0;
  for (; !budget.allows(sequences); ++steps) {
    budget.note_ordinary(sequences, seconds_for(sequences));
  }
  return steps;
}

// It has no more to forgive, and no debt.
DraftBudget warm_budget(int sequences) {
  DraftBudget budget;
  steps_until_allowed(budget, sequences);
  budget.note_speculative(sequences, sequences, 2 * DraftBudget::kWarmUpSeconds);
  steps_until_allowed(budget, sequences);
  return budget;
}

TEST_CASE("once an engine is warm, drafts that never pay cost under 8% in any batch", "[given]") {
  for (const int sequences : {1, 4, 32}) {
    for (const Outcome drafted : {Outcome{1, 1.02}, {1, 1.3}, {1, 2.5}, {1, 6}, {2, 2.4}, {3, 9}}) {
      CAPTURE(sequences, drafted.tokens, drafted.time);
      DraftBudget budget = warm_budget(sequences);
      CHECK(simulate(budget, sequences, 200, drafted) <= kMostSlowdown * 200);
    }
  }
}

TEST_CASE("a new engine's slow steps are forgiven, up to a limit in all", "[given]") {
  constexpr int kSlowSteps = 30;
  const double slow = DraftBudget::kWarmUpSeconds / kSlowSteps + 2 * seconds_for(1);
  DraftBudget budget;
  for (int attempt = 0; attempt <= kSlowSteps; ++attempt) {
    CHECK(steps_until_allowed(budget, 1) <= std::ceil(1 / DraftBudget::kShare));
    budget.note_speculative(1, 1, slow);
  }
  CHECK(steps_until_allowed(budget, 1) > 30 / DraftBudget::kShare);
}

TEST_CASE("a draft model that records a graph for each new prompt goes on drafting", "[given]") {
  constexpr Outcome kGood{3, 1.5};
  DraftBudget budget;
  for (int request = 0; request < 32; ++request) {
    CHECK(simulate(budget, 1, 150, kGood) < 80);
    budget.note_speculative(1, kGood.tokens, 15 * seconds_for(1));
  }
}

TEST_CASE("drafts that pay go on, and are tried again after a bad patch", "[given]") {
  const int sequences = GENERATE(1, 32);
  constexpr Outcome kGood{3, 1.5};
  DraftBudget budget;
  CHECK_FALSE(budget.allows(sequences));
  CHECK(simulate(budget, sequences, 301, kGood) == 151);
  {
    INFO("what one answer gained is not for the next to waste");
    CHECK(simulate(budget, sequences, 200, {1, 2}) <= kMostSlowdown * 200);
  }
  CHECK(simulate(budget, sequences, 300, kGood) < 175);
}

TEST_CASE("one step that stalls neither ends speculation nor pays for it", "[given]") {
  DraftBudget budget = warm_budget(1);
  simulate(budget, 1, 50, {1, 2});
  budget.note_ordinary(1, 3600);
  CHECK(simulate(budget, 1, 200, {1, 2}) <= kMostSlowdown * 200);
  budget.note_speculative(1, 1, 3600);
  simulate(budget, 1, 3000, {3, 1.5});
  CHECK(budget.allows(1));
}

TEST_CASE("a smaller batch's time stands in for a larger one's, and not the other way", "[given]") {
  DraftBudget budget;
  budget.note_ordinary(4, 1);
  CHECK(budget.allows(4));
  CHECK(budget.allows(9));
  CHECK_FALSE(budget.allows(3));
}

TEST_CASE("the likeliest drafts get the rows", "[given]") {
  using Counts = std::vector<int>;
  const auto share = [](const std::vector<double>& chances, DraftLimits limits) {
    return share_out_drafts(chances, limits);
  };
  CHECK(share({}, {5, 8, 0}).empty());
  CHECK(share({0.9, 0.5}, {5, 0, 0}) == Counts{0, 0});
  CHECK(share({0.5, -1, 0.8}, {5, 4, 0}) == Counts{1, 0, 3});
  CHECK(share({0.5, -1, 0.8}, {3, 64, 0}) == Counts{3, 0, 3});
  CHECK(share({0.5, 1, 0.8}, {7, 64, 0.3}) == Counts{1, 7, 5});
  INFO("a request's first draft need not reach the least chance");
  CHECK(share({0.01, 0}, {5, 8, 0.3}) == Counts{1, 1});
}

TEST_CASE("a request's chance follows its latest drafts", "[given]") {
  Acceptance acceptance;
  const auto after = [&](int accepted, bool was_rejected) {
    for (int step = 0; step < 30; ++step) {
      acceptance.note(accepted, was_rejected);
    }
    return acceptance.chance();
  };
  CHECK(after(0, true) < 0.01);
  CHECK(after(1, false) > 0.99);
  CHECK(std::abs(after(3, true) - 0.75) < 0.01);
}

EngineOptions synthetic_options(Method method, double length) {
  EngineOptions options = drafting_options(method);
  options.weights.reset();
  options.speculative->synthetic_acceptance_length = length;
  return options;
}

// The time of an answer, on a device where a step takes one and each draft token a quarter more.
double time_with_acceptance(double length, int tokens) {
  std::unique_ptr<Engine> engine;
  double now = 0;
  bool is_charged = true;
  engine = make_speculative_engine(synthetic_options(Method::ngram, length), [&] {
    if (!std::exchange(is_charged, true) && !engine->last_batch().empty()) {
      now += 1 + engine->last_batch()[0].drafted / 4.0;
    }
    return now;
  });
  engine->submit({.prompt = {1}, .max_tokens = tokens});
  while (engine->busy()) {
    is_charged = false;
    engine->step();
  }
  CHECK(engine->snapshot().speculation.drafts > 1);
  return now;
}

TEST_CASE("the engine loses under 8% to drafts that fail, and gains by those that pay", "[given]") {
  constexpr int kTokens = 100;
  CHECK(time_with_acceptance(1, kTokens) <= kMostSlowdown * kTokens);
  CHECK(time_with_acceptance(4, kTokens) <= 0.65 * kTokens);
}

TEST_CASE("a batch that leaves no spare rows is not drafted for", "[given]") {
  constexpr int kRequests = kMostDraftStepRows / 2 + 1;
  EngineOptions options = drafting_options(Method::draft_model);
  options.max_num_seqs = options.num_gpu_blocks_override = kRequests;
  DraftingClient client(options);
  for (int index = 0; index < kRequests; ++index) {
    client.submit({.prompt = {0}, .max_tokens = 8});
  }
  for (int step = 0; step < 6; ++step) {
    client.step();
  }
  CHECK(client.counts().drafts == 0);
}

TEST_CASE("a synthetic acceptance length is the mean that the counters give", "[given]") {
  const Method method = each_method();
  constexpr double kLength = 3.4;
  DraftingClient client(synthetic_options(method, kLength));
  client.submit({.prompt = {1}, .max_tokens = 100});
  client.submit({.prompt = {2}, .max_tokens = 100, .sampling = {.temperature = 1}});
  // Two requests get three drafts each, which is enough. Each may still be owed most of a token.
  while (client.counts().drafts < 20) {
    client.step();
  }
  const DraftCounts counts = client.counts();
  const auto drafts = static_cast<double>(counts.drafts);
  CHECK(std::abs(static_cast<double>(counts.accepted_tokens) - (kLength - 1) * drafts) <= 2);
}

}  // namespace
}  // namespace tinyinfer::test
