#include <catch2/catch_test_macros.hpp>

#include "07-kv-cache/contiguous_cache.h"
#include "paged.h"

namespace tinyinfer::test {
namespace {

TEST_CASE("attend_contiguous is timed", "[contiguous]") {
  const int length = sized(512, 4);
  const DeviceArray<bf16> both = random_matrix(2 * length, kLlamaHeads.kv_width());
  const DeviceArray<bf16> queries = random_matrix(length, kLlamaHeads.query_width(), 8);
  const DeviceArray<bf16> out(length, kLlamaHeads.query_width());
  const ContiguousLayer cache{.keys = both.matrix().row_range(0, length),
                              .values = both.matrix().row_range(length, length),
                              .heads = kLlamaHeads};
  time_kernel(out, [&](cudaStream_t stream) {
    attend_contiguous(cache, queries.matrix(), out.matrix(), stream);
  });
}

TEST_CASE("attend_paged is timed", "[paged]") {
  const int length = sized(512, 4);
  time_paged(attend_paged, length, length);
}

}  // namespace
}  // namespace tinyinfer::test
