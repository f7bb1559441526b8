#include "core/model_folder.h"

#include <nlohmann/json.hpp>

#include <climits>

#include "core/error.h"
#include "core/files.h"

namespace tinyinfer {

namespace fs = std::filesystem;

namespace {

// An index comes from the internet, so it may not point outside its folder.
bool is_plain_name(const std::string& name) {
  return !name.empty() && name.size() <= NAME_MAX && name.front() != '.' &&
         name.find('/') == std::string::npos && name.find('\0') == std::string::npos;
}

}  // namespace

std::vector<fs::path> weight_files(const fs::path& folder) {
  if (is_present(folder / kWeightsFile)) {
    return {folder / kWeightsFile};
  }
  if (!is_present(folder / kShardIndexFile)) {
    explain_missing(folder, kWeightsFile);
  }
  std::vector<fs::path> shards;
  for (const std::string& name : shard_names(folder / kShardIndexFile)) {
    shards.push_back(folder / name);
    require(is_present(shards.back()), "the shard {} is missing; download every file that {} lists",
            shards.back().string(), kShardIndexFile);
  }
  return shards;
}

std::set<std::string> shard_names(const fs::path& index) {
  const nlohmann::json contents = read_json_file(index);
  const auto map = contents.find("weight_map");
  require(map != contents.end() && map->is_object() && !map->empty(), "{} has no weight_map",
          index.string());

  std::set<std::string> names;
  for (const nlohmann::json& value : *map) {
    const std::string name = value.is_string() ? value.get<std::string>() : "";
    require(is_plain_name(name), "{} names the shard {}, which is not a plain file name",
            index.string(), value.dump());
    names.insert(name);
  }
  return names;
}

void refuse_other_format(const fs::path& file) {
  const std::string name = file.filename().string();
  require(!name.ends_with(".gguf"),
          "{} is in the GGUF format, which is not supported; use the model that it was made from, "
          "in safetensors",
          file.string());
  require(!name.starts_with("pytorch_model") || !name.ends_with(".bin"),
          "{} is in PyTorch's format, which is not supported; to convert the model to safetensors, "
          "load it with transformers and call save_pretrained",
          file.string());
  require(!name.ends_with(".pth"),
          "{} is in PyTorch's format, which is not supported; use the model's Hugging Face "
          "release, which has config.json and safetensors",
          file.string());
  require(!name.starts_with("adapter_"),
          "{} belongs to an adapter, which is not a whole model; merge it into its base model "
          "with peft's merge_and_unload",
          file.string());
}

void explain_missing(const fs::path& folder, const std::string& name) {
  require(fs::is_directory(folder), "{} is not a folder", folder.string());
  require(!fs::is_directory(folder / "snapshots"),
          "{} is a repository in the hub's cache; give one of the folders in its snapshots/, or "
          "the model's hub name",
          folder.string());

  if (!is_present(folder / kWeightsFile) && !is_present(folder / kShardIndexFile)) {
    // In order, so that the same folder always gets the same message.
    const std::set<fs::path> files(fs::directory_iterator(folder), fs::directory_iterator{});
    for (const fs::path& file : files) {
      const bool is_shard =
          file.filename().string().starts_with("model-") && file.extension() == ".safetensors";
      require(!is_shard, "{} has shards, but no {}; download that too", folder.string(),
              kShardIndexFile);
    }
    for (const fs::path& file : files) {
      refuse_other_format(file);
    }
    for (const fs::path& file : files) {
      require(name != kWeightsFile || file.extension() != ".safetensors",
              "{} has no {}; if {} holds all of the model's weights, give it that name",
              folder.string(), name, file.filename().string());
    }
  }
  fail("{} has no {}; check that this is the model's folder, and download that file into it",
       folder.string(), name);
}

}  // namespace tinyinfer
