#include <catch2/catch_test_macros.hpp>

#include "05-gemm/matmul.h"
#include "05-gemm/swiglu.h"
#include "stopwatch.h"

namespace tinyinfer::test {
namespace {

void time_product(decltype(&matmul_naive) matmul) {
  const int tokens = sized(512, 16);
  const int width = sized(kLlamaWidth, 64);
  const DeviceArray<bf16> x = random_matrix(tokens, width);
  const DeviceArray<bf16> w = random_matrix(width, width);
  const DeviceArray<bf16> y(tokens, width);
  time_kernel(y, [&](cudaStream_t stream) { matmul(x.matrix(), w.matrix(), y.matrix(), stream); });
}

TEST_CASE("matmul_naive is timed", "[naive]") {
  time_product(matmul_naive);
}

TEST_CASE("matmul_tiled is timed", "[tiled]") {
  time_product(matmul_tiled);
}

TEST_CASE("swiglu is timed", "[swiglu]") {
  constexpr int kFfn = 8192;
  const int rows = sized(4096, 4);
  const DeviceArray<bf16> gate_up = random_matrix(rows, 2 * kFfn);
  const DeviceArray<bf16> out(rows, kFfn);
  time_kernel(out, [&](cudaStream_t stream) { swiglu(gate_up.matrix(), out.matrix(), stream); });
}

}  // namespace
}  // namespace tinyinfer::test
