#include "02-memory/given/weight_source.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>
#include <string_view>

#include "01-loading/given/dtype.h"
#include "core/error.h"
#include "core/hash.h"

namespace tinyinfer {
namespace {

constexpr std::string_view kMismatchCure = "take config.json and the weights from the same model";

std::size_t element_count(const NamedShape& tensor) {
  return std::reduce(tensor.shape.begin(), tensor.shape.end(), std::size_t{1}, std::multiplies());
}

// A matrix is scaled so that the outputs of a product are about as large as its inputs. A vector's
// elements are near one.
TensorSource random_source(const NamedShape& wanted) {
  const bool is_matrix = wanted.shape.size() == 2;
  const float centre = is_matrix ? 0.0F : 1.0F;
  const float reach = is_matrix ? std::sqrt(3.0F / static_cast<float>(wanted.shape[1])) : 0.1F;
  const std::uint64_t seed = std::hash<std::string>()(wanted.name);

  const auto read = [=](std::size_t first, std::span<std::uint16_t> out) {
    for (std::size_t i = 0; i < out.size(); ++i) {
      const auto noise = static_cast<std::int16_t>(mix_bits(seed + first + i));
      const float value = centre + reach * 0x1p-15F * static_cast<float>(noise);
      out[i] = static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(value) >> 16);
    }
  };
  return {element_count(wanted), read};
}

// Some quantized checkpoints store "x.weight" under another name, such as "x.qweight". Without this
// check, the error would only say that "x.weight" is missing.
void refuse_packed(const WeightSource& source, const std::string& name) {
  if (!name.ends_with(".weight") || source.peek(name) != nullptr) {
    return;
  }
  for (const char* kind : {"qweight", "weight_packed"}) {
    const std::string packed = name.substr(0, name.rfind('.') + 1) + kind;
    if (source.peek(packed) != nullptr) {
      require(source.config().quantization.has_value(),
              "tensor {} is quantized, but config.json has no quantization_config; add one, with "
              "a quant_method and what the model's quantize_config.json or quant_config.json says",
              packed);
      fail(
          "tensor {} is quantized, which is not supported for an embedding or a norm; use the "
          "BF16 checkpoint with --quantization",
          packed);
    }
  }
}

}  // namespace

WeightSource::WeightSource(const std::optional<std::filesystem::path>& folder,
                           const ModelConfig& config)
    : config_(config) {
  if (folder) {
    checkpoint_.emplace(*folder);
  }
  // Some checkpoints say "tied" and store an output matrix as well. Like transformers, we use it if
  // it differs from the embedding.
  const StoredTensor* output = peek(kOutputTensor);
  const StoredTensor* embedding = peek(kEmbeddingTensor);
  if (output != nullptr && embedding != nullptr &&
      !std::ranges::equal(output->data, embedding->data)) {
    config_.tied_embedding = false;
  }
}

TensorSource WeightSource::find(NamedShape wanted) {
  if (!checkpoint_) {
    return random_source(wanted);
  }
  refuse_packed(*this, wanted.name);
  // With tied embeddings the matrix is stored once, and some checkpoints store it under the output
  // matrix's name.
  if (config_.tied_embedding && wanted.name == kEmbeddingTensor &&
      peek(kEmbeddingTensor) == nullptr && peek(kOutputTensor) != nullptr) {
    wanted.name = kOutputTensor;
  }
  const StoredTensor& tensor = take(wanted.name);
  require(converts_to_bf16(tensor.dtype),
          "tensor {} is {}, and config.json names no quantization that fits it; use a BF16, F16 or "
          "F32 checkpoint, or the config.json that came with this one",
          wanted.name, tensor.dtype);
  require_stored_shape(tensor, wanted);
  return {element_count(wanted), std::bind_front(read_as_bf16, std::cref(tensor))};
}

const StoredTensor* WeightSource::peek(const std::string& name) const {
  const bool is_there = checkpoint_ && checkpoint_->tensors().contains(name);
  return is_there ? &checkpoint_->tensors().at(name) : nullptr;
}

const StoredTensor& WeightSource::take(const std::string& name) {
  const StoredTensor* tensor = peek(name);
  if (tensor == nullptr) {
    fail("the checkpoint has no tensor {}; {}", name, kMismatchCure);
  }
  used_.insert(name);
  return *tensor;
}

void WeightSource::require_all_used() const {
  if (!checkpoint_) {
    return;
  }
  for (const auto& [name, tensor] : checkpoint_->tensors()) {
    // Older checkpoints store RoPE's frequencies, which we compute. A tied output matrix may be
    // stored a second time.
    const bool matters = (name.starts_with("model.layers.") && !name.ends_with(".inv_freq")) ||
                         (name.starts_with("lm_head.") && name != kOutputTensor);
    require(!matters || used_.contains(name),
            "the checkpoint has a tensor {}, for which config.json leaves no place; {}", name,
            kMismatchCure);
  }
}

void require_stored_shape(const StoredTensor& tensor, const NamedShape& wanted) {
  require(tensor.shape == wanted.shape,
          "tensor {} has the shape {}, but config.json implies {}; {}", wanted.name, tensor.shape,
          wanted.shape, kMismatchCure);
}

}  // namespace tinyinfer
