#include <catch2/catch_test_macros.hpp>

#include "04-rmsnorm/rmsnorm.h"
#include "stopwatch.h"

namespace tinyinfer::test {
namespace {

void time_rmsnorm(decltype(&rmsnorm_tree) rmsnorm) {
  const int rows = sized(32768, 16);
  const DeviceArray<bf16> x = random_matrix(rows, kLlamaWidth);
  const DeviceArray<bf16> weight = random_matrix(1, kLlamaWidth);
  const DeviceArray<bf16> out(rows, kLlamaWidth);
  time_kernel(out, [&](cudaStream_t stream) {
    rmsnorm(x.matrix(), {weight.vector(), 1e-5F}, out.matrix(), stream);
  });
}

TEST_CASE("rmsnorm_tree is timed", "[tree]") {
  time_rmsnorm(rmsnorm_tree);
}

TEST_CASE("rmsnorm_shuffle is timed", "[shuffle]") {
  time_rmsnorm(rmsnorm_shuffle);
}

}  // namespace
}  // namespace tinyinfer::test
