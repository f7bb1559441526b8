// What a checkpoint's header says of a tensor.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tinyinfer {

struct TensorSummary {
  std::string name;
  std::string dtype;
  std::vector<std::int64_t> shape;
  std::size_t bytes = 0;
};

// Whether a tensor of this dtype is loaded as BF16. A matrix of any other is quantized.
inline bool converts_to_bf16(std::string_view dtype) {
  return dtype == "BF16" || dtype == "F16" || dtype == "F32";
}

}  // namespace tinyinfer
