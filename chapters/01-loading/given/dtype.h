// The element types of safetensors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

#include "01-loading/safetensors.h"
#include "core/tensor_summary.h"

namespace tinyinfer {

// Returns the size of one element in bytes, or nothing for a name that we do not know.
std::optional<std::size_t> dtype_size(std::string_view dtype);

// Returns one element of a tensor. Its data may start at any address, so it cannot be read through
// a T*.
template <typename T>
T stored_element(const StoredTensor& tensor, std::size_t index) {
  T value;
  std::memcpy(&value, tensor.data.data() + index * sizeof(T), sizeof(T));
  return value;
}

// FP16 has 5 exponent bits and 10 fraction bits. The conversion to float is exact.
float fp16_to_float(std::uint16_t bits);

// Writes elements [first, first + out.size()) of `tensor` to `out`, rounded to BF16. Its dtype must
// be one that converts_to_bf16() accepts.
void read_as_bf16(const StoredTensor& tensor, std::size_t first, std::span<std::uint16_t> out);

}  // namespace tinyinfer
