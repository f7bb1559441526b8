#include <catch2/catch_test_macros.hpp>

#include "03-gather/gather.h"
#include "stopwatch.h"
#include "support/random.h"

namespace tinyinfer::test {
namespace {

void time_gather(decltype(&gather_rows) gather) {
  const int rows = sized(32768, 16);
  const DeviceArray<bf16> table = random_matrix(rows, kLlamaWidth);
  const DeviceArray<TokenId> ids(Random().integers(rows, 0, rows - 1));
  const DeviceArray<bf16> out(rows, kLlamaWidth);
  time_kernel(out, [&](cudaStream_t stream) {
    gather(table.matrix(), ids.vector(), out.matrix(), stream);
  });
}

TEST_CASE("gather_pairs is timed", "[pairs]") {
  time_gather(gather_pairs);
}

TEST_CASE("gather_rows is timed", "[rows]") {
  time_gather(gather_rows);
}

}  // namespace
}  // namespace tinyinfer::test
