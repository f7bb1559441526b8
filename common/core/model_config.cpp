#include "core/model_config.h"

#include <algorithm>

#include "core/config_fields.h"
#include "core/error.h"
#include "core/files.h"
#include "core/model_folder.h"
#include "core/quantization_config.h"
#include "core/unsupported_models.h"

namespace tinyinfer {
namespace {

// Far above any real model's.
constexpr int kMaxLayers = 1024;
constexpr int kMaxHeads = 1024;
constexpr int kMaxHeadDim = 512;

ConfigFields read_fields(const std::filesystem::path& path) {
  return {read_json_file(path), path.string()};
}

HeadShape read_heads(const ConfigFields& file, const std::string& model_type, int hidden) {
  HeadShape heads;
  heads.query_heads = file.size("num_attention_heads", kMaxHeads);

  // The defaults are those of each family's class in transformers.
  if (file.has("num_key_value_heads")) {
    heads.kv_heads = file.size("num_key_value_heads", kMaxHeads);
  } else {
    const bool one_each = model_type == "llama" || file.mentions("num_key_value_heads");
    heads.kv_heads = one_each ? heads.query_heads : 32;
  }
  if (file.has("head_dim")) {
    heads.head_dim = file.size("head_dim");
  } else {
    heads.head_dim = model_type == "qwen3" ? 128 : hidden / heads.query_heads;
  }

  require(heads.query_heads % heads.kv_heads == 0,
          "{}: {} attention heads cannot share {} key-value heads evenly", file.source(),
          heads.query_heads, heads.kv_heads);
  require(heads.head_dim >= 2 && heads.head_dim <= kMaxHeadDim && heads.head_dim % 2 == 0,
          "{}: the head size must be even and from 2 to {}, not {}", file.source(), kMaxHeadDim,
          heads.head_dim);
  return heads;
}

// transformers 4 writes rope_theta and rope_scaling; transformers 5 writes rope_parameters.
RopeConfig read_rope(const ConfigFields& file) {
  const ConfigFields inner =
      file.child(file.has("rope_scaling") ? "rope_scaling" : "rope_parameters");
  RopeConfig rope;
  for (const ConfigFields* place : {&file, &inner}) {
    if (place->has("rope_theta")) {
      rope.theta = place->positive("rope_theta");
    }
    require(place->get("partial_rotary_factor", 1.0) == 1,
            "{}: a partial_rotary_factor other than 1 is not supported", place->source());
  }

  // Without a kind, scaling factors or settings for each kind of layer would be passed over.
  require(inner.has("rope_type") || inner.has("type") ||
              inner.has_only({"rope_theta", "partial_rotary_factor"}),
          "{} has settings, but no rope_type that says what they mean", inner.source());
  const auto kind = inner.get("rope_type", inner.get<std::string>("type", "default"));
  // "dynamic" scales only past max_position_embeddings, which is as far as the engine goes.
  const bool changes_nothing =
      kind == "default" || kind == "dynamic" || (kind == "linear" && inner.get("factor", 0.0) == 1);
  require(changes_nothing || kind == "llama3",
          "{}: RoPE of kind \"{}\" is not supported; use a model whose rope_type is default or "
          "llama3",
          file.source(), kind);
  if (kind == "llama3") {
    // As in transformers, this one key counts for more at the top level.
    const char* original = "original_max_position_embeddings";
    rope.llama3 = {.factor = inner.positive("factor"),
                   .low_freq_factor = inner.positive("low_freq_factor"),
                   .high_freq_factor = inner.positive("high_freq_factor"),
                   .original_context = (file.has(original) ? file : inner).positive(original)};
    require(rope.llama3->high_freq_factor > rope.llama3->low_freq_factor,
            "{}: high_freq_factor must be above low_freq_factor", inner.source());
  }
  return rope;
}

void add_generation_config(const ConfigFields& file, ModelConfig& config) {
  for (const TokenId id : file.list<TokenId>("eos_token_id")) {
    if (std::ranges::count(config.eos_ids, id) == 0) {
      config.eos_ids.push_back(id);
    }
  }
  SamplingParams& sampling = config.default_sampling;
  sampling.repetition_penalty = file.get("repetition_penalty", 1.0F);
  if (file.get("do_sample", false)) {
    sampling.temperature = file.get("temperature", 1.0F);
    sampling.top_k = std::max(file.get("top_k", 0), 0);
    sampling.top_p = file.get("top_p", 1.0F);
    sampling.min_p = file.get("min_p", 0.0F);
  }
  try {
    validate(sampling);
  } catch (const Error& error) {
    fail("{}: {}", file.source(), error.what());
  }
}

}  // namespace

std::int64_t ModelConfig::parameters() const {
  const std::int64_t width = hidden;
  const std::int64_t attention = width * (heads.qkv_width() + heads.query_width());
  const std::int64_t extras =
      (qkv_bias ? heads.qkv_width() : 0) + (head_norms ? 2 * heads.head_dim : 0);
  const std::int64_t layer = attention + extras + 3 * width * ffn + 2 * width;
  return layers * layer + width * vocab * (tied_embedding ? 1 : 2) + width;
}

ModelConfig load_model_config(const std::filesystem::path& folder) {
  if (!is_present(folder / "config.json")) {
    explain_missing(folder, "config.json");
  }
  const ConfigFields file = read_fields(folder / "config.json");
  refuse_unsupported(file);

  ModelConfig config;
  config.model_type = file.get<std::string>("model_type");
  config.layers = file.size("num_hidden_layers", kMaxLayers);
  config.hidden = file.size("hidden_size");
  config.ffn = file.size("intermediate_size");
  config.vocab = file.size("vocab_size");
  config.max_positions = file.size("max_position_embeddings");
  config.heads = read_heads(file, config.model_type, config.hidden);
  config.norm_epsilon =
      static_cast<float>(file.has("rms_norm_eps") ? file.positive("rms_norm_eps") : 1e-6);
  config.rope = read_rope(file);
  config.tied_embedding = file.get("tie_word_embeddings", false);
  config.qkv_bias = config.model_type == "qwen2";
  config.head_norms = config.model_type == "qwen3";
  config.eos_ids = file.list<TokenId>("eos_token_id");
  config.quantization = read_quantization_config(file);
  if (!config.quantization && is_present(folder / kModelOptFile)) {
    refuse_modelopt(read_fields(folder / kModelOptFile).child("quantization"));
  }

  const auto generation = folder / "generation_config.json";
  if (is_present(generation)) {
    add_generation_config(read_fields(generation), config);
  }
  return config;
}

}  // namespace tinyinfer
