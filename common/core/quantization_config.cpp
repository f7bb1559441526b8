#include "core/quantization_config.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <tuple>

namespace tinyinfer {
namespace {

using Layout = StoredQuantization::Layout;

constexpr const char* kCure =
    "use the BF16 checkpoint with --quantization, or a scheme that docs/quantization.md lists";

void expect(const ConfigFields& fields, bool holds, const std::string& what) {
  require(holds, "{}: {} is not supported; {}", fields.source(), what, kCure);
}

// The value of `key`, which must be one of these words. The first is the default.
std::string one_of(const ConfigFields& fields, const char* key,
                   std::initializer_list<const char*> words) {
  auto word = fields.word(key, *words.begin());
  for (char& letter : word) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  expect(fields, std::ranges::count(words, word) > 0, fmt::format("{} \"{}\"", key, word));
  return word;
}

void expect_none(const ConfigFields& fields, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    expect(fields, !fields.has(key), fmt::format("a scheme with {}", key));
  }
}

int checked_group(const ConfigFields& fields, int group) {
  expect(fields, group == -1 || is_valid_group(group), fmt::format("a group of {} weights", group));
  return group == -1 ? kWholeRow : group;
}

Coding integer_coding(const ConfigFields& fields, const char* key) {
  const int bits = fields.get<int>(key);
  expect(fields, bits == 4 || bits == 8, fmt::format("{} {}", key, bits));
  return bits == 4 ? Coding::int4 : Coding::int8;
}

void read_block(const ConfigFields& fields, const char* key, StoredQuantization& stored) {
  const std::vector<int> block = fields.list<int>(key);
  require(block.size() == 2 && block[0] >= 1 && block[0] <= ConfigFields::kMaxSize,
          "{}: {} must be a number of rows and a number of columns", fields.source(), key);
  stored.block_rows = block[0];
  stored.scheme.group = checked_group(fields, block[1]);
}

StoredQuantization read_fp8(const ConfigFields& fields) {
  one_of(fields, "fmt", {"e4m3"});
  one_of(fields, "activation_scheme", {"dynamic", "static"});
  expect_none(fields, {"kv_cache_scheme"});
  one_of(fields, "scale_fmt", {"float"});
  StoredQuantization stored{.scheme = {Coding::fp8}, .fp8_activations = true};
  if (fields.has("weight_block_size")) {
    stored.layout = Layout::block_fp8;
    read_block(fields, "weight_block_size", stored);
  }
  return stored;
}

// AWQ and GPTQ store zero points even for symmetric weights.
StoredQuantization with_zeros(const ConfigFields& fields, Layout layout) {
  const Coding coding = integer_coding(fields, "bits");
  expect(fields, layout != Layout::awq || coding == Coding::int4, "AWQ of 8 bits");
  one_of(fields, "pack_dtype", {"int32"});
  expect_none(fields, {"rotation", "adapter"});
  // AutoRound adds these two to whichever format it writes.
  one_of(fields, "data_type", {"int", "int_sym", "int_asym"});
  const int activation_bits = fields.get("act_bits", 16);
  expect(fields, activation_bits >= 16, fmt::format("act_bits {}", activation_bits));

  // These two have rules for single matrices. To leave one unquantized is fine, and its tensors
  // show that. A pattern that starts with "-:" does so.
  const int group = fields.get<int>("group_size");
  const int bits = Scheme{coding}.bits();
  for (const char* key : {"dynamic", "extra_config"}) {
    const ConfigFields rules = fields.child(key);
    for (const std::string& pattern : rules.keys()) {
      const ConfigFields rule = rules.child(pattern.c_str());
      const bool is_left = pattern.starts_with("-:") || rule.get("bits", bits) >= 16;
      const bool is_same = rule.get("bits", bits) == bits && rule.get("group_size", group) == group;
      expect(rule, is_left || is_same, "a mix of schemes");
    }
  }
  return {.layout = layout,
          .scheme = {coding, checked_group(fields, group)},
          .is_symmetric = fields.get("sym", false)};
}

StoredQuantization read_awq(const ConfigFields& fields) {
  for (const char* key : {"version", "format", "checkpoint_format"}) {
    one_of(fields, key, {"gemm"});
  }
  expect(fields, fields.word("backend", "") != "llm-awq", "the packing of llm-awq");
  return with_zeros(fields, Layout::awq);
}

StoredQuantization read_gptq(const ConfigFields& fields) {
  const char* format_key = fields.has("checkpoint_format") ? "checkpoint_format" : "format";
  const bool is_first = one_of(fields, format_key, {"gptq", "gptq_v2"}) == "gptq";
  expect(fields, !fields.get("is_marlin_format", false), "is_marlin_format");
  StoredQuantization stored = with_zeros(fields, is_first ? Layout::gptq : Layout::gptq_v2);
  // With desc_act, groups are not neighbouring columns, unless they were fixed beforehand.
  const bool is_static =
      fields.get("static_groups", false) || fields.child("meta").get("static_groups", false);
  const bool is_shuffled = fields.get("desc_act", false) && !is_static;
  expect(fields, !is_shuffled || stored.scheme.group == kWholeRow, "GPTQ with desc_act");
  return stored;
}

// AutoRound has its own way to round, and borrows the others' layouts.
StoredQuantization read_auto_round(const ConfigFields& fields) {
  expect(fields, fields.has("packing_format"), "auto-round with no packing_format");
  const std::string packing =
      one_of(fields, "packing_format",
             {"auto_round:auto_gptq", "auto_round:auto_awq", "auto_round:gptqmodel", "auto_round"});
  if (packing == "auto_round:auto_awq") {
    return with_zeros(fields, Layout::awq);
  }
  return with_zeros(fields, packing == "auto_round:auto_gptq" ? Layout::gptq : Layout::gptq_v2);
}

// Whether it asks for FP8 activations. We scale them for each token, whatever it says.
bool read_activations(const ConfigFields& group, Coding weights) {
  if (!group.has("input_activations")) {
    return false;
  }
  const ConfigFields activations = group.child("input_activations");
  const int bits = activations.get<int>("num_bits");
  const auto type = activations.get<std::string>("type", "int");
  expect(activations, weights == Coding::fp8 && bits == 8 && type == "float",
         fmt::format("W{}A{} with {} activations", Scheme{weights}.bits(), bits, type));
  return true;
}

StoredQuantization read_config_group(const ConfigFields& group) {
  const ConfigFields weights = group.child("weights");
  const bool is_float = one_of(weights, "type", {"int", "float"}) == "float";
  const Coding integer = integer_coding(weights, "num_bits");
  expect(weights, !is_float || integer == Coding::int8, "FP4");
  one_of(weights, "actorder", {"false", "weight", "static"});
  expect_none(group, {"output_activations"});

  StoredQuantization stored{.layout = is_float ? Layout::fp8 : Layout::compressed_tensors,
                            .scheme = {is_float ? Coding::fp8 : integer},
                            .is_symmetric = weights.get("symmetric", true)};
  expect(weights, !is_float || stored.is_symmetric, "FP8 that is not symmetric");
  stored.fp8_activations = read_activations(group, stored.scheme.coding);
  const std::string strategy =
      is_float ? one_of(weights, "strategy", {"tensor", "channel", "group", "block"})
               : one_of(weights, "strategy", {"group", "channel"});
  if (strategy == "group") {
    stored.scheme.group = checked_group(weights, weights.get<int>("group_size"));
  } else if (strategy == "block") {
    read_block(weights, "block_structure", stored);
  }
  return stored;
}

// A group may have a format of its own. It is read first, since it is the best name for a scheme
// such as NVFP4.
StoredQuantization read_with_format(const ConfigFields& group, const ConfigFields& parent) {
  const ConfigFields& owner = group.has("format") ? group : parent;
  one_of(owner, "format",
         {"pack-quantized", "float-quantized", "naive-quantized", "int-quantized"});
  StoredQuantization stored = read_config_group(group);
  if (stored.layout == Layout::fp8) {
    one_of(owner, "format", {"float-quantized", "naive-quantized"});
  } else {
    one_of(owner, "format", {"pack-quantized"});
  }
  return stored;
}

std::optional<StoredQuantization> read_compressed_tensors(const ConfigFields& fields) {
  expect_none(fields, {"kv_cache_scheme", "transform_config"});
  one_of(fields.child("sparsity_config"), "format", {"dense"});
  const auto traits = [](const StoredQuantization& of) {
    return std::tuple(of.scheme, of.block_rows, of.is_symmetric, of.fp8_activations);
  };
  std::optional<StoredQuantization> stored;  // a model that was only pruned has no groups
  const ConfigFields groups = fields.child("config_groups");
  for (const std::string& name : groups.keys()) {
    const StoredQuantization next = read_with_format(groups.child(name.c_str()), fields);
    expect(fields, traits(next) == traits(stored.value_or(next)), "a mix of schemes");
    stored = next;
  }
  return stored;
}

std::optional<StoredQuantization> read_method(const ConfigFields& fields,
                                              const std::string& method) {
  if (method == "compressed-tensors") {
    return read_compressed_tensors(fields);
  }
  if (method == "fp8") {
    return read_fp8(fields);
  }
  if (method == "auto-round") {
    return read_auto_round(fields);
  }
  return method == "awq" ? read_awq(fields) : read_gptq(fields);
}

}  // namespace

void refuse_modelopt(const ConfigFields& settings) {
  expect(settings, !settings.has("quant_algo"), "modelopt");
}

std::optional<StoredQuantization> read_quantization_config(const ConfigFields& file) {
  expect(file, !file.has("quantization"), "MLX's quantization");
  // The second is where compressed-tensors once put it.
  const char* key = file.has("quantization_config") ? "quantization_config" : "compression_config";
  if (!file.has(key)) {
    return std::nullopt;
  }
  const ConfigFields fields = file.child(key);
  if (!fields.has("quant_method")) {
    expect(fields, !fields.has("load_in_4bit") && !fields.has("load_in_8bit"), "bitsandbytes");
    refuse_modelopt(fields);
    expect(fields, false, "a scheme with no quant_method");
  }
  const std::string method =
      one_of(fields, "quant_method", {"compressed-tensors", "fp8", "awq", "gptq", "auto-round"});
  std::optional<StoredQuantization> stored = read_method(fields, method);
  if (stored) {
    stored->method = method;
  }
  return stored;
}

}  // namespace tinyinfer
