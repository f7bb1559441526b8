#include <catch2/catch_test_macros.hpp>

#include <vector>

#include "09-sampling/sampling.h"
#include "stopwatch.h"
#include "support/random.h"

namespace tinyinfer::test {
namespace {

TEST_CASE("token_logprobs is timed", "[logprobs]") {
  const int rows = sized(128, 1);
  const DeviceArray<float> logits = random_logits(rows, kLlamaVocab);
  const DeviceArray<TokenId> tokens(Random().integers(rows, 0, kLlamaVocab - 1));
  const DeviceArray<float> out(1, rows);
  time_kernel(out, [&](cudaStream_t stream) {
    token_logprobs(logits.matrix(), tokens.vector(), out.vector(), stream);
  });
}

TEST_CASE("find_cutoffs is timed", "[cutoffs]") {
  const int rows = sized(128, 1);
  const DeviceArray<float> logits = random_logits(rows, kLlamaVocab);
  const RowSettings top_p{.params = {.temperature = 1, .top_p = 0.9F}};
  const DeviceArray<RowSettings> settings(std::vector(rows, top_p));
  const DeviceArray<float> cutoffs(1, rows);
  time_kernel(cutoffs, [&](cudaStream_t stream) {
    find_cutoffs(logits.matrix(), settings.vector(), cutoffs.vector(), stream);
  });
}

}  // namespace
}  // namespace tinyinfer::test
