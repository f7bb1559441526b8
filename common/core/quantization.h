// How a model's matrices are stored on the device: as BF16, or quantized (chapter 13).
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/tensor_summary.h"

namespace tinyinfer {

struct ModelConfig;

// What stands for one weight.
enum class Coding { bf16, fp8, int8, int4 };

// A row is stored in runs of this many columns, and no run lies in two groups.
constexpr int kRunCols = 32;

// The group that is a whole row, however long.
constexpr int kWholeRow = 1 << 30;

struct Scheme {
  Coding coding = Coding::bf16;
  // This many neighbours in a row share a scale. It is a power of two, and kRunCols or more. A
  // row's last group may be short.
  int group = kWholeRow;

  [[nodiscard]] constexpr bool is_quantized() const { return coding != Coding::bf16; }

  [[nodiscard]] constexpr int bits() const {
    return coding == Coding::int4 ? 4 : (is_quantized() ? 8 : 16);
  }

  // For a quantized row of `cols` weights.
  [[nodiscard]] constexpr int groups(int cols) const { return (cols + group - 1) / group; }
  [[nodiscard]] constexpr int code_bytes(int cols) const {
    return (cols + kRunCols - 1) / kRunCols * kRunCols / 8 * bits();
  }

  // Of a whole matrix, with its scales.
  [[nodiscard]] std::size_t bytes(int rows, int cols) const;

  bool operator==(const Scheme&) const = default;
};

bool is_valid_group(int group);

// Such as "INT4 in groups of 128".
std::string describe(Scheme scheme);

// What a quantized checkpoint's config.json says of its tensors.
struct StoredQuantization {
  // Whose names and packing the tensors have.
  enum class Layout { fp8, block_fp8, compressed_tensors, awq, gptq, gptq_v2 };

  Layout layout = Layout::fp8;
  Scheme scheme;
  int block_rows = 1;        // for FP8: this many rows share their scales
  bool is_symmetric = true;  // every zero point is the middle code
  bool fp8_activations = false;
  std::string method;  // for messages: "compressed-tensors"
};

constexpr int kDefaultInt4Group = 64;

// What the user asks for. By default every matrix stays as the checkpoint has it.
struct QuantizationOptions {
  std::optional<Coding> layers;
  // The output matrix. By default it has 8 bits if `layers` quantizes a checkpoint.
  std::optional<Coding> output;
  std::optional<int> group;     // for int4
  bool fp8_activations = true;  // for large batches of FP8 weights, if the card can
};

// What the options come to for one model.
struct Storage {
  Scheme layers;
  Scheme output;
  bool fp8_activations = false;

  // These two are about a quantized checkpoint, and only its tensors tell them. A few hold a
  // quantized output matrix too. Some leave matrices of the layers in BF16, which adds bytes.
  bool is_output_stored = false;
  std::int64_t added_by_bf16 = 0;

  [[nodiscard]] bool is_quantized() const { return layers.is_quantized() || output.is_quantized(); }

  // What a decode step reads of the layers' matrices, and of the output matrix.
  [[nodiscard]] std::size_t layer_bytes(const ModelConfig& config) const;
  [[nodiscard]] std::size_t output_bytes(const ModelConfig& config) const;

  // All that the weights take. The embedding is always BF16, so a tied one is then a second copy.
  [[nodiscard]] std::size_t bytes(const ModelConfig& config) const;
};

// Throws an Error for options that contradict each other or the checkpoint. Without its `tensors`,
// a quantized checkpoint is taken to have quantized all of its layers' matrices, and no other.
Storage choose_storage(const ModelConfig& config, const QuantizationOptions& options,
                       const std::vector<TensorSummary>& tensors = {});

// Such as "INT4 in groups of 128, with an output matrix of INT8".
std::string describe(const Storage& storage);

}  // namespace tinyinfer
