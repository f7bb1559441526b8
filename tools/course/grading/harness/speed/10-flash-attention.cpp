#include <catch2/catch_test_macros.hpp>

#include <cstddef>
#include <vector>

#include "10-flash-attention/flash.h"
#include "paged.h"

namespace tinyinfer::test {
namespace {

TEST_CASE("attend_online is timed", "[online]") {
  const int length = sized(512, 4);
  time_paged(attend_online, length, length);
}

TEST_CASE("attend_flash is timed", "[flash]") {
  const int length = sized(4096, 4);
  time_paged(attend_flash, length, length);
}

TEST_CASE("attend_split is timed", "[split]") {
  const std::vector<std::byte> zeros(split_workspace_bytes(kLlamaHeads, 1));
  const DeviceArray<std::byte> workspace(zeros);
  const auto attend = [&](const PagedAttention& job) {
    attend_split(job, workspace.data(), Overlap::no);
  };
  time_paged(attend, sized(65536, 32), 1);
}

}  // namespace
}  // namespace tinyinfer::test
