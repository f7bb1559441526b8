#include "13-quantization/given/stored_rows.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <ranges>

#include "01-loading/given/dtype.h"
#include "gpu/limits.h"

namespace tinyinfer {
namespace {

using Layout = StoredQuantization::Layout;
using Shape = std::vector<std::int64_t>;

constexpr const char* kDamageCure = "the checkpoint is damaged, so download or convert it again";
constexpr const char* kConfigCure = "use the config.json that came with these weights";

// The tensors of one matrix, whose names all start with `prefix`.
struct Stored {
  WeightSource& source;
  StoredQuantization format;
  std::string prefix;
  int rows;
  int cols;

  [[nodiscard]] int bits() const { return format.scheme.bits(); }
  [[nodiscard]] int groups() const { return format.scheme.groups(cols); }
  [[nodiscard]] int words(int codes) const { return ceil_div(codes, 32 / bits()); }
  [[nodiscard]] const StoredTensor* peek(const char* name) const {
    return source.peek(prefix + name);
  }

  const StoredTensor& take(const char* name, const char* dtype, const Shape& shape) const {
    const StoredTensor& tensor = source.take(prefix + name);
    require(tensor.dtype == dtype, "tensor {}{} is {}, but config.json implies {}; {}", prefix,
            name, tensor.dtype, dtype, kConfigCure);
    require_stored_shape(tensor, {prefix + name, shape});
    return tensor;
  }

  // For a tensor that some writers store although it changes nothing.
  void take_if_zero(const char* name) const {
    const StoredTensor* tensor = peek(name);
    if (tensor != nullptr &&
        std::ranges::count(tensor->data, std::byte{0}) == std::ssize(tensor->data)) {
      source.take(prefix + name);
    }
  }
};

std::uint32_t word_at(const StoredTensor& matrix, int row, int col) {
  return stored_element<std::uint32_t>(matrix, row * matrix.shape[1] + col);
}

// Field number `index` of a word of `bits`-bit fields, counted from the lowest bits.
std::uint8_t field(std::uint32_t word, int index, int bits) {
  return word >> (index * bits) & ((1U << bits) - 1);
}

// A matrix of scales in any float type. A lone scale serves every place.
class Scales {
 public:
  Scales(const Stored& stored, const char* name, const Shape& shape)
      : name_(stored.prefix + name), cols_(shape.size() == 2 ? shape[1] : 1) {
    const StoredTensor* found = stored.peek(name);
    if (found != nullptr) {
      require(converts_to_bf16(found->dtype), "tensor {} is {}, not BF16, F16 or F32; {}", name_,
              found->dtype, kConfigCure);
    }
    tensor_ = stored.source.find({name_, shape});
  }

  [[nodiscard]] bf16 at(int row, int col) const {
    std::uint16_t bits = 0;
    tensor_.read(tensor_.elements == 1 ? 0 : row * cols_ + col, {&bits, 1});
    const auto scale = std::bit_cast<float>(std::uint32_t{bits} << 16);
    require(std::abs(scale) < kScaleLimit, "tensor {} holds a scale of {}; {}", name_, scale,
            kDamageCure);
    return scale;
  }

 private:
  std::string name_;
  std::int64_t cols_;
  TensorSource tensor_;
};

// The tensor `name`, if there is one, gives the group of each column. Our groups are always
// neighbouring columns, so any other assignment is refused.
void require_groups_in_order(const Stored& stored, const char* name) {
  if (stored.peek(name) == nullptr) {
    return;
  }
  const StoredTensor& groups = stored.take(name, "I32", {stored.cols});
  for (int col = 0; col < stored.cols; ++col) {
    require(stored_element<int>(groups, col) == col / stored.format.scheme.group,
            "tensor {}{} puts the columns in another order, as desc_act and actorder do, which is "
            "not supported; use a checkpoint made without it",
            stored.prefix, name);
  }
}

Scales find_fp8_scales(const Stored& stored) {
  // Despite its name, weight_scale_inv is what a code is multiplied by, just as weight_scale is.
  const bool is_inv =
      stored.format.layout == Layout::block_fp8 || stored.peek("weight_scale_inv") != nullptr;
  const char* name = is_inv ? "weight_scale_inv" : "weight_scale";
  const StoredTensor* found = stored.peek(name);
  const Shape shape{ceil_div(stored.rows, stored.format.block_rows), stored.groups()};
  if (found != nullptr && stored.format.scheme.group == kWholeRow) {
    // Writers differ on the shape of one scale, and of one for each row.
    for (const Shape& other : {Shape{}, Shape{1}, Shape{1, 1}, Shape{shape[0]}}) {
      if (found->shape == other) {
        return {stored, name, other};
      }
    }
  }
  return {stored, name, shape};
}

// A byte for each weight. One scale serves the whole matrix, a row, a group or a block.
RowSource read_fp8(const Stored& stored) {
  const StoredTensor& weights = stored.take("weight", "F8_E4M3", {stored.rows, stored.cols});
  const Scales scales = find_fp8_scales(stored);
  require_groups_in_order(stored, "weight_g_idx");
  stored.take_if_zero("weight_zero_point");
  stored.take_if_zero("input_zero_point");
  // We scale the activations for each token, so a fixed scale for them is of no use.
  for (const char* name : {"input_scale", "activation_scale"}) {
    if (stored.peek(name) != nullptr) {
      stored.source.take(stored.prefix + name);
    }
  }
  return {stored.format.scheme, stored.rows, [=, &weights](int row, auto codes, auto groups) {
            std::memcpy(codes.data(), &weights.data[std::size_t{1} * row * stored.cols],
                        stored.cols);
            require(std::ranges::none_of(codes, [](int code) { return (code & 0x7f) == 0x7f; }),
                    "tensor {}weight holds a NaN; {}", stored.prefix, kDamageCure);
            for (int group = 0; group < stored.groups(); ++group) {
              groups[group] = {scales.at(row / stored.format.block_rows, group), 0.0F};
            }
          }};
}

void require_unpacked_shape(const Stored& stored) {
  const StoredTensor& sizes = stored.source.take(stored.prefix + "weight_shape");
  const auto size = [&](int index) {
    return sizes.dtype == "I64" ? stored_element<std::int64_t>(sizes, index)
                                : stored_element<int>(sizes, index);
  };
  require((sizes.dtype == "I64" || sizes.dtype == "I32") && sizes.shape == Shape{2} &&
              size(0) == stored.rows && size(1) == stored.cols,
          "tensor {}weight_shape does not say [{}, {}], as config.json implies; {}", stored.prefix,
          stored.rows, stored.cols, kConfigCure);
}

// The code that stands for 0 in a row's group. If the scheme is symmetric, it is the middle one.
std::function<int(int row, int group)> find_zero_points(const Stored& stored) {
  constexpr const char* kName = "weight_zero_point";
  const int bits = stored.bits();
  const int middle = 1 << (bits - 1);
  if (stored.format.is_symmetric) {
    stored.take_if_zero(kName);
    return [=](int /*row*/, int /*group*/) { return middle; };
  }
  // Older releases gave each a signed byte, counted from the middle code.
  if (const StoredTensor* found = stored.peek(kName); found != nullptr && found->dtype == "I8") {
    const StoredTensor& zeros = stored.take(kName, "I8", {stored.rows, stored.groups()});
    return [=, &zeros](int row, int group) {
      const int zero = middle + stored_element<std::int8_t>(zeros, row * zeros.shape[1] + group);
      require(zero >= 0 && zero < 2 * middle, "tensor {}{} holds a zero point of {}; {}",
              stored.prefix, kName, zero - middle, kDamageCure);
      return zero;
    };
  }
  const StoredTensor& zeros =
      stored.take(kName, "I32", {stored.words(stored.rows), stored.groups()});
  return [bits, in_word = 32 / bits, &zeros](int row, int group) {
    return field(word_at(zeros, row / in_word, group), row % in_word, bits);
  };
}

// Codes are packed along the inputs, and zero points along the outputs.
RowSource read_compressed_tensors(const Stored& stored) {
  const int bits = stored.bits();
  const int in_word = 32 / bits;
  const StoredTensor& packed =
      stored.take("weight_packed", "I32", {stored.rows, stored.words(stored.cols)});
  require_unpacked_shape(stored);
  require_groups_in_order(stored, "weight_g_idx");
  const Scales scales(stored, "weight_scale", {stored.rows, stored.groups()});
  const auto zero_at = find_zero_points(stored);
  return {stored.format.scheme, stored.rows, [=, &packed](int row, auto codes, auto groups) {
            for (int col = 0; col < stored.cols; ++col) {
              codes[col] = field(word_at(packed, row, col / in_word), col % in_word, bits);
            }
            for (int group = 0; group < stored.groups(); ++group) {
              groups[group] = {scales.at(row, group), static_cast<float>(zero_at(row, group))};
            }
          }};
}

// Every tensor is transposed. Codes and zero points are packed along the outputs, with the even
// ones in a word's low half.
RowSource read_awq(const Stored& stored) {
  const int words = stored.words(stored.rows);
  const StoredTensor& packed = stored.take("qweight", "I32", {stored.cols, words});
  const StoredTensor& zeros = stored.take("qzeros", "I32", {stored.groups(), words});
  const Scales scales(stored, "scales", {stored.groups(), stored.rows});
  return {stored.format.scheme, stored.rows,
          [=, &packed, &zeros](int row, auto codes, auto groups) {
            const int place = row % 8 / 2 + row % 2 * 4;
            for (int col = 0; col < stored.cols; ++col) {
              codes[col] = field(word_at(packed, col, row / 8), place, 4);
            }
            for (int group = 0; group < stored.groups(); ++group) {
              const int zero = field(word_at(zeros, group, row / 8), place, 4);
              groups[group] = {scales.at(group, row), static_cast<float>(zero)};
            }
          }};
}

// What must be added to each word of GPTQ's zero points. The first version of the format subtracted
// 1 from each, a whole word at a time. Some configs name the wrong version. With symmetric weights
// the words themselves settle it, since every zero point is the middle code.
std::uint32_t gptq_zero_offset(const Stored& stored, const StoredTensor& zeros) {
  const std::uint32_t ones = stored.bits() == 4 ? 0x11111111U : 0x01010101U;
  const std::uint32_t middles = ones << (stored.bits() - 1);
  const auto all_are = [&](std::uint32_t word) {
    const auto places = std::views::iota(std::size_t{0}, zeros.data.size() / sizeof(word));
    return std::ranges::all_of(places, [&](std::size_t place) {
      return stored_element<std::uint32_t>(zeros, place) == word;
    });
  };
  for (const std::uint32_t offset : {0U, ones}) {
    if (stored.format.is_symmetric && all_are(middles - offset)) {
      return offset;
    }
  }
  return stored.format.layout == Layout::gptq ? ones : 0;
}

// Every tensor is transposed. Codes are packed along the inputs, and zero points along the outputs.
RowSource read_gptq(const Stored& stored) {
  const int bits = stored.bits();
  const int in_word = 32 / bits;
  const StoredTensor& packed =
      stored.take("qweight", "I32", {stored.words(stored.cols), stored.rows});
  const StoredTensor& zeros =
      stored.take("qzeros", "I32", {stored.groups(), stored.words(stored.rows)});
  const Scales scales(stored, "scales", {stored.groups(), stored.rows});
  require_groups_in_order(stored, "g_idx");
  const std::uint32_t taken = gptq_zero_offset(stored, zeros);
  return {
      stored.format.scheme, stored.rows, [=, &packed, &zeros](int row, auto codes, auto groups) {
        for (int col = 0; col < stored.cols; ++col) {
          codes[col] = field(word_at(packed, col / in_word, row), col % in_word, bits);
        }
        for (int group = 0; group < stored.groups(); ++group) {
          const int zero = field(word_at(zeros, group, row / in_word) + taken, row % in_word, bits);
          groups[group] = {scales.at(group, row), static_cast<float>(zero)};
        }
      }};
}

}  // namespace

std::optional<RowSource> find_stored_rows(WeightSource& source, const NamedShape& matrix) {
  const auto& format = source.config().quantization;
  if (!format) {
    return std::nullopt;
  }
  const Stored stored{source, *format, matrix.name.substr(0, matrix.name.rfind('.') + 1),
                      static_cast<int>(matrix.shape[0]), static_cast<int>(matrix.shape[1])};
  const StoredTensor* plain = stored.peek("weight");
  if (plain != nullptr && converts_to_bf16(plain->dtype)) {
    return std::nullopt;
  }
  stored.take_if_zero("bias");  // AutoGPTQ gives every layer one
  switch (format->layout) {
    case Layout::fp8:
    case Layout::block_fp8:
      return read_fp8(stored);
    case Layout::compressed_tensors:
      return read_compressed_tensors(stored);
    case Layout::awq:
      return read_awq(stored);
    case Layout::gptq:
    case Layout::gptq_v2:
      break;
  }
  return read_gptq(stored);
}

}  // namespace tinyinfer
