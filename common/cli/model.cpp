#include "cli/model.h"

#include <algorithm>

#include "cli/console.h"
#include "core/byte_count.h"
#include "hub/pocket.h"

namespace tinyinfer::cli {

std::optional<ModelConfig> find_shape(const ModelFlags& flags) {
  const std::optional<ModelConfig> shape = named_shape(flags.name);
  return shape && !std::filesystem::is_directory(flags.name) ? shape : std::nullopt;
}

std::filesystem::path find_model(const ModelFlags& flags, ModelFiles needed) {
  try {
    return resolve_model(flags.name, needed);
  } catch (const NetworkError& error) {
    if (!flags.fallback) {
      throw;
    }
    note("Using {} instead: {}", *flags.fallback, error.what());
    if (flags.fallback == hub::kPocket) {
      note(
          "pocket is a tiny model that knows only a few tasks: it adds, sorts, reverses, repeats "
          "and recalls. Try \"What is 47 + 38?\"");
    }
    return resolve_model(*flags.fallback, needed);
  }
}

EngineOptions options_without_text(const std::filesystem::path& folder) {
  return {.config = load_model_config(folder), .weights = folder};
}

EngineOptions with_flags(EngineOptions options, const EngineFlags& flags, EngineUse use) {
  const auto apply = [](auto& option, const auto& flag) { option = flag.value_or(option); };
  options.kernels = flags.kernels;
  options.quantization = flags.quantization;
  apply(options.max_model_len, flags.max_model_len);
  apply(options.max_num_seqs, flags.max_num_seqs);
  // Each sequence that the user asks for needs a row.
  options.max_num_batched_tokens = flags.max_num_batched_tokens.value_or(
      std::max(options.max_num_batched_tokens, flags.max_num_seqs.value_or(0)));
  apply(options.gpu_memory_utilization, flags.gpu_memory_utilization);
  apply(options.num_gpu_blocks_override, flags.num_gpu_blocks_override);
  if (flags.no_prefix_caching) {
    options.enable_prefix_caching = false;
  }
  if (flags.random_weights) {
    options.weights.reset();
  }
  options.speculative = flags.speculative;
  const auto find = [](const std::string& name) { return resolve_model(name, ModelFiles::all); };
  return with_draft_model(std::move(options), find, use);
}

std::string describe_speculation(const Chapters& chapters, const EngineOptions& options) {
  const SpeculativeConfig& config = *options.speculative;
  const int drafts = config.num_speculative_tokens;
  std::string text = fmt::format("up to {} draft token{} a step", drafts, drafts == 1 ? "" : "s");
  if (const std::optional<DraftModel>& draft = options.draft_model) {
    const Storage storage = chapters.storage_for({.config = draft->config,
                                                  .weights = draft->weights,
                                                  .quantization = {.layers = config.quantization}});
    text += fmt::format(" from {} ({}{})", config.model, draft->weights ? "" : "random weights, ",
                        describe(storage));
  } else if (!config.synthetic_acceptance_length) {
    const int least = config.prompt_lookup_min;
    const int most = config.prompt_lookup_max;
    text += " from n-grams of length " +
            (least == most ? fmt::to_string(most) : fmt::format("{} to {}", least, most));
  }
  if (config.synthetic_acceptance_length) {
    text += fmt::format(", with a synthetic acceptance length of {}",
                        *config.synthetic_acceptance_length);
  }
  return text;
}

std::unique_ptr<Engine> start_engine(const Chapters& chapters, EngineOptions options) {
  const bool random_weights = !options.weights;
  const std::string speculation =
      options.speculative ? describe_speculation(chapters, options) : "";
  std::unique_ptr<Engine> engine = chapters.make_engine(std::move(options));
  const EngineInfo& info = engine->info();
  note("Device: {}. Kernels: {}.", info.device, info.kernels);
  if (info.storage.is_quantized()) {
    note("Weights: {}.{}", describe(info.storage),
         info.storage.fp8_activations ? " Large batches have FP8 activations." : "");
  }
  if (!speculation.empty()) {
    note("Speculation: {}.", speculation);
  }
  note("Memory: {} of {}weights, {} of KV cache, {} of activations.", byte_count(info.weight_bytes),
       random_weights ? "random " : "", byte_count(info.kv_bytes),
       byte_count(info.activation_bytes));
  return engine;
}

}  // namespace tinyinfer::cli
