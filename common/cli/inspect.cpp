#include "cli/inspect.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "cli/console.h"
#include "core/byte_count.h"
#include "text/text_model.h"

namespace tinyinfer::cli {
namespace {

constexpr std::size_t kBf16Bytes = 2;

std::string with_commas(std::int64_t number) {
  std::string digits = std::to_string(number);
  for (auto position = std::ssize(digits) - 3; position > 0; position -= 3) {
    digits.insert(position, ",");
  }
  return digits;
}

std::string describe(const RopeConfig& rope) {
  std::string text = fmt::format("theta {}", rope.theta);
  if (rope.llama3) {
    text += fmt::format(", llama3 scaling by {} from a context of {}", rope.llama3->factor,
                        rope.llama3->original_context);
  }
  return text;
}

std::string describe(const SamplingParams& sampling) {
  return fmt::format("temperature {}, top-k {}, top-p {}, min-p {}, repetition penalty {}",
                     sampling.temperature, sampling.top_k, sampling.top_p, sampling.min_p,
                     sampling.repetition_penalty);
}

void print_row(std::string_view name, const auto& value) {
  print_result(fmt::format("{:<20}{}\n", name, value));
}

void print_config(const ModelConfig& config) {
  const HeadShape& heads = config.heads;
  print_row("model type", config.model_type);
  print_row("layers", config.layers);
  print_row("hidden", config.hidden);
  print_row("feed-forward", config.ffn);
  print_row("heads", fmt::format("{} query, {} key-value, of size {}", heads.query_heads,
                                 heads.kv_heads, heads.head_dim));
  print_row("vocabulary", config.vocab);
  print_row("context", config.max_positions);
  print_row("RoPE", describe(config.rope));
  print_row("norm epsilon", config.norm_epsilon);
  print_row("tied embedding", config.tied_embedding);
  print_row("QKV bias", config.qkv_bias);
  print_row("head norms", config.head_norms);
  print_row("end-of-answer ids", fmt::format("{}", fmt::join(config.eos_ids, ", ")));
  print_row("sampling", describe(config.default_sampling));
  print_row("parameters", with_commas(config.parameters()));
  // A key and a value in each layer.
  const std::size_t kv_bytes = 2 * kBf16Bytes * config.layers * heads.kv_width();
  print_row("KV bytes a token", with_commas(kv_bytes));
}

void print_storage(const ModelConfig& config, const Storage& storage) {
  const auto& stored = config.quantization;
  print_row("quantized by", stored ? stored->method : "nothing");
  print_row("weights as loaded", describe(storage));
  print_row("their bytes", with_commas(storage.bytes(config)));
  print_row("read for a token",
            with_commas(storage.layer_bytes(config) + storage.output_bytes(config)));
}

void print_tensors(std::vector<TensorSummary> tensors) {
  // So that layer 2 comes before layer 10.
  std::ranges::sort(tensors, [](const TensorSummary& a, const TensorSummary& b) {
    return strverscmp(a.name.c_str(), b.name.c_str()) < 0;
  });
  std::size_t name_width = std::strlen("tensor");
  std::size_t total_bytes = 0;
  for (const TensorSummary& tensor : tensors) {
    name_width = std::max(name_width, tensor.name.size());
    total_bytes += tensor.bytes;
  }

  const auto print_line = [&](std::string_view name, std::string_view dtype, std::string_view shape,
                              std::string_view bytes) {
    print_result(fmt::format("{:<{}}  {:<9}{:<16}{:>14}\n", name, name_width, dtype, shape, bytes));
  };
  print_line("tensor", "dtype", "shape", "bytes");
  for (const TensorSummary& tensor : tensors) {
    print_line(tensor.name, tensor.dtype, fmt::format("[{}]", fmt::join(tensor.shape, ", ")),
               with_commas(tensor.bytes));
  }
  print_result(fmt::format("{} tensors, {}\n", tensors.size(), byte_count(total_bytes)));
}

// The tokenizer may add an end-of-answer id. A model without a usable one is still worth a look.
ModelConfig load_config(const std::filesystem::path& folder) {
  try {
    return TextModel::load(folder).config;
  } catch (const Error&) {
    return load_model_config(folder);
  }
}

}  // namespace

void inspect(const InspectOptions& options, const Chapters& chapters) {
  const std::filesystem::path folder = find_model(options.model, ModelFiles::all);
  const ModelConfig config = load_config(folder);
  std::vector<TensorSummary> tensors = chapters.list_tensors(folder);
  const Storage storage = choose_storage(config, options.quantization, tensors);
  print_row("folder", folder.string());
  print_config(config);
  print_storage(config, storage);
  print_result("\n");
  print_tensors(std::move(tensors));
}

}  // namespace tinyinfer::cli
