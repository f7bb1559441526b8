#include "12-engine/given/sizing.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace tinyinfer::test {
namespace {

using Catch::Matchers::ContainsSubstring;

TEST_CASE("a model that does not fit is told what would", "[given]") {
  const ModelConfig llama = named_shape("llama-3.2-1b").value();
  const auto try_with = [&](double free_bytes, int rows, int sequences) {
    const auto free = static_cast<std::size_t>(free_bytes);
    require_room_for_model(llama, {.max_sequences = sequences, .max_rows = rows}, {free, free});
  };
  CHECK_NOTHROW(try_with(4e9, 8192, 256));
  CHECK_THROWS_WITH(try_with(2e9, 1, 1),
                    ContainsSubstring("2.47 GB") && ContainsSubstring("fewer than 1.00 billion"));
  CHECK_THROWS_WITH(try_with(2.7e9, 8192, 256),
                    ContainsSubstring("--max-num-batched-tokens 1556 --max-num-seqs 48"));
  CHECK_NOTHROW(try_with(2.7e9, 1556, 48));
}

}  // namespace
}  // namespace tinyinfer::test
