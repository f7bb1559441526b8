#include "core/quantization.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "core/error.h"
#include "core/model_config.h"

namespace tinyinfer {
namespace {

constexpr std::size_t kGroupBytes = 4;  // a scale and a zero point, both BF16

const char* name_of(Coding coding) {
  switch (coding) {
    case Coding::fp8:
      return "FP8";
    case Coding::int8:
      return "INT8";
    case Coding::int4:
      return "INT4";
    case Coding::bf16:
      break;
  }
  return "BF16";
}

bool is_quantized_output(const TensorSummary& tensor) {
  constexpr std::array kParts{"lm_head.qweight", "lm_head.weight_packed", "lm_head.scales",
                              "lm_head.weight_scale"};
  return tensor.name == "lm_head.weight" ? !converts_to_bf16(tensor.dtype)
                                         : std::ranges::count(kParts, tensor.name) > 0;
}

// What a tensor adds to the layers' bytes, if it is a matrix that was left out of `scheme`. The
// loader refuses any that is larger than the config allows.
std::int64_t added_by(const TensorSummary& tensor, Scheme scheme, const ModelConfig& config) {
  const int widest = std::max({config.hidden, config.ffn, config.heads.query_width()});
  const bool is_matrix = tensor.name.starts_with("model.layers.") &&
                         tensor.name.ends_with(".weight") && tensor.shape.size() == 2 &&
                         std::ranges::max(tensor.shape) <= widest;
  if (!is_matrix || !converts_to_bf16(tensor.dtype)) {
    return 0;
  }
  const auto bytes_in = [&](Scheme in) {
    const std::size_t row = in.bytes(1, static_cast<int>(tensor.shape[1]));
    return tensor.shape[0] * static_cast<std::int64_t>(row);
  };
  return bytes_in(Scheme{}) - bytes_in(scheme);
}

}  // namespace

std::size_t Scheme::bytes(int rows, int cols) const {
  const std::size_t row =
      is_quantized() ? code_bytes(cols) + kGroupBytes * groups(cols) : std::size_t{2} * cols;
  return row * rows;
}

bool is_valid_group(int group) {
  return group >= kRunCols && std::has_single_bit(static_cast<unsigned>(group));
}

std::string describe(Scheme scheme) {
  return scheme.group == kWholeRow
             ? name_of(scheme.coding)
             : fmt::format("{} in groups of {}", name_of(scheme.coding), scheme.group);
}

std::size_t Storage::layer_bytes(const ModelConfig& config) const {
  const int hidden = config.hidden;
  const std::size_t layer = layers.bytes(config.heads.qkv_width() + 2 * config.ffn, hidden) +
                            layers.bytes(hidden, config.heads.query_width()) +
                            layers.bytes(hidden, config.ffn);
  return config.layers * layer + added_by_bf16;
}

std::size_t Storage::output_bytes(const ModelConfig& config) const {
  return output.bytes(config.vocab, config.hidden);
}

std::size_t Storage::bytes(const ModelConfig& config) const {
  const Storage plain;
  const std::size_t never_quantized = 2 * config.parameters() - plain.layer_bytes(config) -
                                      (config.tied_embedding ? 0 : plain.output_bytes(config));
  const bool is_shared = config.tied_embedding && !output.is_quantized();
  return never_quantized + layer_bytes(config) + (is_shared ? 0 : output_bytes(config));
}

Storage choose_storage(const ModelConfig& config, const QuantizationOptions& options,
                       const std::vector<TensorSummary>& tensors) {
  const int group = options.group.value_or(kDefaultInt4Group);
  require(is_valid_group(group),
          "--quantization-group-size must be a power of two, and {} or more, not {}", kRunCols,
          group);
  const auto scheme_of = [&](Coding coding) {
    return Scheme{coding, coding == Coding::int4 ? group : kWholeRow};
  };

  Storage storage;
  Coding output = Coding::bf16;
  if (const auto& stored = config.quantization) {
    storage.layers = stored->scheme;
    require(options.layers.value_or(storage.layers.coding) == storage.layers.coding,
            "the checkpoint is already {}. Leave out --quantization, or use the BF16 checkpoint",
            describe(storage.layers));
    storage.is_output_stored = std::ranges::any_of(tensors, is_quantized_output);
    for (const TensorSummary& tensor : tensors) {
      storage.added_by_bf16 += added_by(tensor, storage.layers, config);
    }
  } else {
    storage.layers = scheme_of(options.layers.value_or(Coding::bf16));
    output = storage.layers.coding == Coding::int4 ? Coding::int8 : storage.layers.coding;
  }

  if (storage.is_output_stored) {
    storage.output = storage.layers;
    require(options.output.value_or(storage.output.coding) == storage.output.coding,
            "the checkpoint's output matrix is already {}. Leave out --output-quantization",
            describe(storage.output));
  } else {
    storage.output = scheme_of(options.output.value_or(output));
  }

  if (options.group && storage.layers.group != group && storage.output.group != group) {
    require(!config.quantization,
            "the checkpoint is already {}. Leave out --quantization-group-size",
            describe(storage.layers));
    fail("--quantization-group-size is for --quantization int4, and these weights are {}",
         describe(storage.layers));
  }

  // A checkpoint that was made for BF16 activations keeps them.
  storage.fp8_activations = options.fp8_activations && storage.layers == Scheme{Coding::fp8} &&
                            (!config.quantization || config.quantization->fp8_activations);
  return storage;
}

std::string describe(const Storage& storage) {
  std::string words = describe(storage.layers);
  if (storage.added_by_bf16 != 0) {
    words += " and partly BF16";
  }
  if (storage.output != storage.layers) {
    words += ", with an output matrix of " + describe(storage.output);
  }
  return words;
}

}  // namespace tinyinfer
