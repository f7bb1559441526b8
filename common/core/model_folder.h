// Finds the weights in a model's folder, and says what is wrong with one that has none.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace tinyinfer {

constexpr const char* kWeightsFile = "model.safetensors";
constexpr const char* kShardIndexFile = "model.safetensors.index.json";
// Older releases of ModelOpt leave config.json as it was, and describe their scheme in this file.
constexpr const char* kModelOptFile = "hf_quant_config.json";

// The one file of weights, or all the shards. Throws an Error if any is missing.
std::vector<std::filesystem::path> weight_files(const std::filesystem::path& folder);

// The files that a shard index lists. Throws an Error if one would lie outside its folder.
std::set<std::string> shard_names(const std::filesystem::path& index);

// Throws an Error if the name shows that this is a model in another format, such as GGUF.
void refuse_other_format(const std::filesystem::path& file);

// Throws an Error for a folder that lacks the file `name`. It names what is there instead, if that
// is a model of another kind.
[[noreturn]] void explain_missing(const std::filesystem::path& folder, const std::string& name);

}  // namespace tinyinfer
