// A model's shapes and constants. Every size in the engine comes from here.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/quantization.h"
#include "core/sampling_params.h"
#include "core/tokens.h"

namespace tinyinfer {

// Llama 3 slows RoPE's low frequencies so that it can read past the context it was trained on.
struct Llama3Scaling {
  double factor = 1;
  double low_freq_factor = 1;
  double high_freq_factor = 1;
  double original_context = 0;
};

struct RopeConfig {
  double theta = 10000;
  std::optional<Llama3Scaling> llama3;
};

// Query head h reads key and value head h / group().
struct HeadShape {
  int query_heads = 0;
  int kv_heads = 0;
  int head_dim = 0;

  [[nodiscard]] constexpr int group() const { return query_heads / kv_heads; }
  [[nodiscard]] constexpr int query_width() const { return query_heads * head_dim; }
  [[nodiscard]] constexpr int kv_width() const { return kv_heads * head_dim; }
  [[nodiscard]] constexpr int qkv_width() const { return query_width() + 2 * kv_width(); }
};

// The figures in the comments are Llama 3.2 1B's.
struct ModelConfig {
  std::string model_type;       // "llama"
  int layers = 0;               // 16
  int hidden = 0;               // 2048
  int ffn = 0;                  // 8192
  int vocab = 0;                // 128256
  int max_positions = 0;        // 131072
  HeadShape heads;              // 32 query heads and 8 KV heads, each of 64
  float norm_epsilon = 0;       // 1e-5
  RopeConfig rope;              // theta 500000, with llama3 scaling
  bool tied_embedding = false;  // true: the embedding table is also the output matrix
  bool qkv_bias = false;        // false: Qwen2 adds a bias to Q, K and V
  bool head_norms = false;      // false: Qwen3 normalises each query and key head

  std::vector<TokenId> eos_ids;     // any of these ends an answer
  SamplingParams default_sampling;  // what the model's makers advise

  std::optional<StoredQuantization> quantization;  // if the checkpoint is quantized

  [[nodiscard]] std::int64_t parameters() const;

  // Whether the family does anything between the QKV product and RoPE. These two functions must
  // name the same flags.
  [[nodiscard]] bool adjusts_qkv() const { return qkv_bias || head_norms; }
  void clear_qkv_adjustments() { qkv_bias = head_norms = false; }
};

// Reads config.json, and generation_config.json where there is one. Throws an Error that names the
// file and the key for a model that this engine would run wrongly.
ModelConfig load_model_config(const std::filesystem::path& folder);

// The shapes of well-known models, for runs on random weights.
std::vector<std::string> shape_names();
std::optional<ModelConfig> named_shape(std::string_view name);

}  // namespace tinyinfer
