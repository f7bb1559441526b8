#include "01-loading/given/dtype.h"

#include <cmath>
#include <cstring>
#include <limits>
#include <map>

#include "01-loading/bf16.h"
#include "core/error.h"

namespace tinyinfer {

std::optional<std::size_t> dtype_size(std::string_view dtype) {
  static const std::map<std::string_view, std::size_t> kSizes = {
      {"BOOL", 1}, {"U8", 1},  {"I8", 1},  {"F8_E4M3", 1}, {"F8_E5M2", 1},
      {"U16", 2},  {"I16", 2}, {"F16", 2}, {"BF16", 2},    {"U32", 4},
      {"I32", 4},  {"F32", 4}, {"U64", 8}, {"I64", 8},     {"F64", 8}};
  const auto found = kSizes.find(dtype);
  return found == kSizes.end() ? std::nullopt : std::optional(found->second);
}

float fp16_to_float(std::uint16_t bits) {
  const float sign = bits >> 15 == 0 ? 1.0F : -1.0F;
  const int exponent = bits >> 10 & 0x1f;
  const int fraction = bits & 0x3ff;
  if (exponent == 0x1f) {
    using Limits = std::numeric_limits<float>;
    return fraction == 0 ? sign * Limits::infinity() : Limits::quiet_NaN();
  }
  // The value in units of 2^-24, the smallest FP16. Only exponent 0 lacks the leading one.
  const std::int64_t units =
      exponent == 0 ? fraction : std::int64_t{0x400 + fraction} << (exponent - 1);
  return sign * static_cast<float>(units) * 0x1p-24F;
}

void read_as_bf16(const StoredTensor& tensor, std::size_t first, std::span<std::uint16_t> out) {
  require(converts_to_bf16(tensor.dtype), "cannot convert {} to BF16", tensor.dtype);
  const std::size_t elements = tensor.data.size() / dtype_size(tensor.dtype).value();
  require(first <= elements && out.size() <= elements - first,
          "cannot read {} elements from element {} of a tensor of {}", out.size(), first, elements);

  if (tensor.dtype == "F32") {
    for (std::size_t i = 0; i < out.size(); ++i) {
      out[i] = float_to_bf16(stored_element<float>(tensor, first + i));
    }
  } else if (tensor.dtype == "F16") {
    for (std::size_t i = 0; i < out.size(); ++i) {
      out[i] = float_to_bf16(fp16_to_float(stored_element<std::uint16_t>(tensor, first + i)));
    }
  } else if (!out.empty()) {
    std::memcpy(out.data(), tensor.data.data() + first * sizeof(out[0]), out.size_bytes());
  }
}

}  // namespace tinyinfer
