// How an engine gets its weights. Chapter 13 brings a loader that quantizes them.
#pragma once

#include <cuda_runtime.h>

#include <functional>

#include "01-loading/given/checkpoint.h"
#include "02-memory/given/model.h"
#include "core/engine.h"

namespace tinyinfer {

// Every product of the model's formats goes on `stream`.
using ModelLoader = std::function<Model(const EngineOptions& options, cudaStream_t stream)>;

// How the weights will lie on the device.
inline Storage storage_for(const EngineOptions& options) {
  const bool is_stored = options.weights && options.config.quantization;
  return choose_storage(
      options.config, options.quantization,
      is_stored ? summarize_tensors(*options.weights) : std::vector<TensorSummary>());
}

inline Model load_bf16_model(const EngineOptions& options, cudaStream_t /*stream*/) {
  require(!storage_for(options).is_quantized(),
          "this program cannot run quantized weights before chapter 13; use a BF16 checkpoint");
  return options.weights ? load_model(*options.weights, options.config)
                         : random_model(options.config);
}

}  // namespace tinyinfer
