#include "13-quantization/given/load.h"

#include <algorithm>

#include "12-engine/given/passes.h"
#include "13-quantization/given/quantized_store.h"
#include "13-quantization/given/stored_rows.h"

namespace tinyinfer {
namespace {

// The parts of a matrix as the checkpoint has them, or none if it left that matrix in BF16.
std::vector<RowSource> stored_parts(const WeightEntry& entry, WeightSource& source) {
  std::vector<RowSource> parts;
  for (const NamedShape& part : entry.parts) {
    if (std::optional<RowSource> rows = find_stored_rows(source, part)) {
      parts.push_back(*rows);
    }
  }
  require(
      parts.empty() || parts.size() == entry.parts.size(),
      "of {} to {}, which the engine joins, only some are quantized. That is not supported; use "
      "the BF16 checkpoint with --quantization",
      entry.parts.front().name, entry.parts.back().name);
  return parts;
}

std::vector<RowSource> quantized_parts(const WeightEntry& entry, WeightSource& source,
                                       Scheme scheme) {
  std::vector<RowSource> parts;
  if (scheme.is_quantized()) {
    for (const NamedShape& part : entry.parts) {
      parts.push_back(quantizing(source.find(part), part.name, entry.matrix->cols, scheme));
    }
  }
  return parts;
}

}  // namespace

Model load_any_model(const EngineOptions& options, cudaStream_t stream) {
  const Storage storage = storage_for(options);
  if (!storage.is_quantized()) {
    return load_bf16_model(options, stream);
  }
  WeightSource source(options.weights, options.config);
  const bool is_stored = options.weights && options.config.quantization;

  // The embedding stays BF16, so a quantized output matrix cannot share its memory.
  Model model{.weights = {.config = source.config()}};
  const bool is_copy = source.config().tied_embedding && !storage.is_output_stored;
  model.weights.config.tied_embedding = is_copy && !storage.output.is_quantized();

  std::vector<WeightEntry> plain;
  std::vector<QuantizedEntry> quantized;
  for (WeightEntry& entry : list_weights(model.weights)) {
    std::vector<RowSource> parts;
    if (entry.matrix == &model.weights.output && !storage.is_output_stored) {
      entry.parts.front().name = is_copy ? kEmbeddingTensor : kOutputTensor;
      parts = quantized_parts(entry, source, storage.output);
    } else if (entry.matrix != nullptr) {
      parts =
          is_stored ? stored_parts(entry, source) : quantized_parts(entry, source, storage.layers);
    }
    if (parts.empty()) {
      plain.push_back(entry);
    } else {
      quantized.push_back({entry.matrix, parts});
    }
  }

  const auto is_in_a_layer = [&](const QuantizedEntry& entry) {
    return entry.matrix != &model.weights.output;
  };
  require(!is_stored || std::ranges::any_of(quantized, is_in_a_layer),
          "config.json says that the layers are {}, but none is quantized; remove its "
          "quantization_config, or use the weights that came with it",
          describe(storage.layers));

  upload_entries(plain, source, model);
  model.formats =
      upload_quantized(quantized, {storage, wants_tuned(options.kernels, current_device()),
                                   options.max_num_batched_tokens, stream});
  return model;
}

}  // namespace tinyinfer
