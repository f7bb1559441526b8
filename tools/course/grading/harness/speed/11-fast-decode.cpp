#include <catch2/catch_test_macros.hpp>

#include "11-fast-decode/fused_matvec.h"
#include "stopwatch.h"

namespace tinyinfer::test {
namespace {

TEST_CASE("fused_logits is timed", "[matvec]") {
  const int vocab = sized(kLlamaVocab, 32);
  const DeviceArray<bf16> x = random_matrix(1, kLlamaWidth);
  const DeviceArray<bf16> weight = random_matrix(1, kLlamaWidth);
  const DeviceArray<bf16> w = random_matrix(vocab, kLlamaWidth);
  const DeviceArray<float> logits(1, vocab);
  time_kernel(logits, [&](cudaStream_t stream) {
    fused_logits(x.matrix(), {weight.vector(), 1e-5F}, w.matrix(), logits.matrix(), {stream});
  });
}

}  // namespace
}  // namespace tinyinfer::test
