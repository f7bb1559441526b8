// The `n` choices of one prompt reach the engine as requests in a row, and share its prefill.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <vector>

#include "07-kv-cache/blocks.h"
#include "12-engine/pocket_engine.h"

namespace tinyinfer::test {
namespace {

constexpr int kPrompt = 2 * kBlockTokens;  // of Case::name

std::vector<RequestId> submit_choices(Client& client, int count, int max_tokens) {
  std::vector<RequestId> ids(count);
  for (int choice = 0; choice < count; ++choice) {
    ids[choice] = client.submit(seeded(Case::name, max_tokens, choice));
  }
  return ids;
}

int prompt_rows_to_end(Client& client) {
  int rows = 0;
  while (client.engine().busy()) {
    client.step();
    for (const ChunkView& chunk : client.engine().last_batch()) {
      rows += chunk.decode ? 0 : chunk.rows;
    }
  }
  return rows;
}

TEST_CASE("choices run the full blocks of their prompt once", "[given]") {
  EngineOptions options = pocket_options();
  options.max_num_batched_tokens = GENERATE(12, 4 * kPrompt);
  const int max_tokens = GENERATE(1, 3);
  CAPTURE(options.max_num_batched_tokens, max_tokens);
  Client client(options);
  const std::vector<RequestId> ids = submit_choices(client, 3, max_tokens);
  CHECK(client.engine().queue().waiting.size() == 3);

  // The block of a prompt's last token is each choice's own.
  CHECK(prompt_rows_to_end(client) == kPrompt + 2 * kBlockTokens);
  CHECK(client.answer(ids[0]).cached_tokens == 0);
  CHECK(client.answer(ids[2]).cached_tokens == kBlockTokens);
  client.require_right_answers();
}

TEST_CASE("choices share one prefill even if the first is cancelled", "[given]") {
  EngineOptions options = pocket_options();
  options.max_num_batched_tokens = 4 * kPrompt;
  Client client(options);
  client.cancel(submit_choices(client, 4, 1).front());
  CHECK(prompt_rows_to_end(client) == kPrompt + 2 * kBlockTokens);
  client.require_right_answers();
}

TEST_CASE("any choice can be cancelled while the others wait for the prompt", "[given]") {
  EngineOptions options = pocket_options();
  options.max_num_batched_tokens = kBlockTokens + 1;
  Client client(options);
  const std::vector<RequestId> ids = submit_choices(client, 3, 1);
  if (GENERATE(false, true)) {
    client.step();
  }
  client.cancel(ids[GENERATE(0, 1)]);
  client.run_to_end();
  client.require_right_answers();
}

TEST_CASE("a choice that waited keeps its place in the queue", "[given]") {
  EngineOptions options = pocket_options();
  options.max_num_seqs = 1;
  Client client(options);
  const std::vector<RequestId> ids = submit_choices(client, 2, 2);
  const RequestId later = client.submit(greedy(Case::sum, 1));
  client.run_until(ids[1], 1);
  CHECK(client.answer(later).ids.empty());
}

TEST_CASE("with no prefix cache, choices do not wait", "[given]") {
  EngineOptions options = pocket_options();
  options.enable_prefix_caching = false;
  options.max_num_batched_tokens = 2 * kPrompt;
  Client client(options);
  submit_choices(client, 2, 1);
  client.step();
  CHECK(client.engine().last_batch().size() == 2);
}

}  // namespace
}  // namespace tinyinfer::test
