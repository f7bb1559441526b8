// The live view at sizes that a GPU reaches, and the emulator would take long to.
#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "server/live/frame.h"

namespace tinyinfer::server {
namespace {

ChunkView decode(RequestId request) {
  return {.request = request, .rows = 1, .decode = true};
}

TEST_CASE("a request keeps its lane, and leaves it to the next") {
  StepLog log(10);
  log.add(std::vector{decode(1), decode(2)});
  log.add(std::vector<ChunkView>{{.request = 3, .rows = 7}, decode(2)});
  log.add(std::vector{decode(2), decode(3)});
  const std::vector<Span> expected = {
      {0, 1, 10, 10, true}, {0, 3, 11, 11, false}, {0, 3, 12, 12, true}, {1, 2, 10, 12, true}};
  CHECK(log.history().spans == expected);
  CHECK(log.history().rows[1].prompt == 7);
}

TEST_CASE("a run starts with the first step after the engine was idle") {
  StepLog log(10);
  log.add(std::vector{decode(1)});
  log.end_run();
  CHECK(log.history().run_first == 10);
  log.add(std::vector{decode(2)});
  log.add(std::vector{decode(2)});
  CHECK(log.history().run_first == 11);
}

TEST_CASE("the log is bounded, and every step that it keeps is whole") {
  for (const int steps_of_a_request : {1, 50, 100'000}) {
    StepLog log(0);
    for (int step = 0; step < 6000; ++step) {
      log.add(std::vector{decode(0), decode(1 + step / steps_of_a_request)});
    }
    const StepHistory history = log.history();
    CHECK(history.rows.size() <= StepLog::kMaxSteps);
    CHECK(history.spans.size() <= StepLog::kMaxEndedSpans + 2);
    CHECK(history.first + std::ssize(history.rows) == 6000);

    std::int64_t covered = 0;
    for (const Span& span : history.spans) {
      covered += span.last + 1 - std::max(span.first, history.first);
    }
    CHECK(covered == 2 * std::ssize(history.rows));
  }
}

TEST_CASE("a frame stays small, however large the pool and the queue") {
  Frame frame;
  frame.pool.cached.assign(200'001, true);
  frame.queue.waiting.resize(5000);
  for (RequestId request = 0; request < 256; ++request) {
    std::vector<std::int32_t> blocks(500);
    std::iota(blocks.begin(), blocks.end(), request * 500);
    frame.pool.tables.push_back({request, blocks});
  }
  const std::string json = to_json(frame, "not UTF-8: \xff");
  CHECK(json.size() < 20'000);
  CHECK(json.find(R"("owned":128000)") != std::string::npos);
  CHECK(json.find(R"("cached":72001)") != std::string::npos);
}

}  // namespace
}  // namespace tinyinfer::server
