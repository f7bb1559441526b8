// From --model and the engine flags to a running engine.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "cli/cli.h"
#include "core/engine.h"
#include "hub/hub.h"
#include "text/draft_choice.h"

namespace tinyinfer::cli {

struct ModelFlags {
  std::string name = "HuggingFaceTB/SmolLM2-135M-Instruct";
  std::optional<std::string> fallback;       // for when the hub cannot be reached
  std::optional<std::string> chat_template;  // a file, in place of the model's own
};

// One that is not given leaves the command's own choice.
struct EngineFlags {
  Kernels kernels = Kernels::automatic;
  std::optional<int> max_model_len;
  std::optional<int> max_num_seqs;
  std::optional<int> max_num_batched_tokens;
  std::optional<double> gpu_memory_utilization;
  std::optional<int> num_gpu_blocks_override;
  bool no_prefix_caching = false;
  bool random_weights = false;
  QuantizationOptions quantization;
  std::optional<SpeculativeConfig> speculative;
};

// The shape that --model names, if it names one. A folder of that name wins.
std::optional<ModelConfig> find_shape(const ModelFlags& flags);

// The folder of `pocket`, of a local checkpoint, or of a hub model, which is fetched if need be.
std::filesystem::path find_model(const ModelFlags& flags, ModelFiles needed);

// For a model that runs on ids alone. With its tokenizer, use TextModel::engine_options().
EngineOptions options_without_text(const std::filesystem::path& folder);

// `options` with the flags laid over it. A draft model is fetched if need be.
EngineOptions with_flags(EngineOptions options, const EngineFlags& flags,
                         EngineUse use = EngineUse::answers);

// What drafts, in words. `options` must have `speculative`.
std::string describe_speculation(const Chapters& chapters, const EngineOptions& options);

// Also tells the user which device and kernels run, and what speculates.
std::unique_ptr<Engine> start_engine(const Chapters& chapters, EngineOptions options);

}  // namespace tinyinfer::cli
