#include "hub/hub.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>
#include <functional>
#include <optional>
#include <vector>

#include "core/files.h"
#include "core/model_config.h"
#include "core/model_folder.h"
#include "hub/cache.h"
#include "hub/client.h"
#include "hub/pocket.h"
#include "hub/settings.h"
#include "hub/write_error.h"

namespace tinyinfer {
namespace {

namespace fs = std::filesystem;
using hub::Client;
using hub::RepoCache;

// Makes a file available in the snapshot, and says whether it is there now.
using Obtain = std::function<bool(const std::string& file)>;

std::vector<std::string> required_files(ModelFiles needed) {
  if (needed == ModelFiles::tokenizer) {
    return {"tokenizer.json"};
  }
  return {"config.json", "tokenizer.json"};
}

std::vector<std::string> optional_files(ModelFiles needed) {
  std::vector<std::string> files = {"tokenizer_config.json", "chat_template.jinja"};
  if (needed == ModelFiles::all) {
    files.emplace_back("generation_config.json");
  }
  return files;
}

// Older tokenizers keep their special tokens in files of their own. A config that lists its added
// tokens hides those files, so they need not be asked for.
std::vector<std::string> older_token_files(const fs::path& snapshot) {
  const fs::path config = snapshot / "tokenizer_config.json";
  if (fs::exists(config) && nlohmann::json::parse(read_text_file(config), nullptr, false)
                                .contains("added_tokens_decoder")) {
    return {};
  }
  return {"special_tokens_map.json", "added_tokens.json"};
}

// Letters, digits and "._-", not starting with a dot: safe both in a URL and in a path.
bool is_plain_word(std::string_view word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-';
  };
  return !word.empty() && word.front() != '.' && std::all_of(word.begin(), word.end(), is_plain);
}

bool is_hub_name(std::string_view name) {
  const std::size_t slash = name.find('/');
  // The cache writes the slash as "--", so the hub allows that in no name.
  return slash != std::string_view::npos && is_plain_word(name.substr(0, slash)) &&
         is_plain_word(name.substr(slash + 1)) && name.find("--") == std::string_view::npos;
}

// Obtains each file that the model cannot do without, and names the first that is not to be had.
std::optional<std::string> first_missing(const fs::path& snapshot, ModelFiles needed,
                                         const Obtain& obtain) {
  for (const std::string& file : required_files(needed)) {
    if (!obtain(file)) {
      return file;
    }
  }
  if (needed == ModelFiles::tokenizer || obtain(kWeightsFile)) {
    return std::nullopt;
  }
  if (!obtain(kShardIndexFile)) {
    return kWeightsFile;
  }
  for (const std::string& file : shard_names(snapshot / kShardIndexFile)) {
    require(is_plain_word(file), "{} names the shard {}, which is not a plain file name",
            kShardIndexFile, file);
    if (!obtain(file)) {
      return file;
    }
  }
  return std::nullopt;
}

// Brings one repository's files from the hub into the cache.
class Fetcher {
 public:
  Fetcher(const std::string& name, ModelFiles needed)
      : name_(name),
        needed_(needed),
        settings_(hub::settings_from_environment()),
        cache_(settings_.cache, name),
        client_(settings_, name) {}

  fs::path resolve() {
    const std::optional<std::string> commit = cache_.main_commit();
    if (!commit || !is_usable(*commit)) {
      return download_newest();
    }
    // Another program may have filled the cache without asking for our optional files.
    try {
      if (!settings_.offline) {
        fetch_optional_files(*commit);
      }
    } catch (const std::runtime_error& error) {
      fmt::print(stderr, "Using the cached files of {} as they are: {}\n", name_, error.what());
    }
    return cache_.snapshot(*commit);
  }

 private:
  bool is_usable(const std::string& commit) const {
    const auto is_cached = [&](const std::string& file) { return cache_.has(commit, file); };
    return !first_missing(cache_.snapshot(commit), needed_, is_cached);
  }

  fs::path download_newest() {
    if (settings_.offline) {
      throw NetworkError(fmt::format(
          "{} is not a folder and is not whole in {}, and offline mode is on (HF_HUB_OFFLINE)",
          name_, settings_.cache.string()));
    }
    // Every file is then asked for by this commit, so a push meanwhile cannot mix two versions.
    const std::string first_file = required_files(needed_).front();
    const std::optional<hub::RemoteFile> first = client_.describe("main", first_file);
    require(first.has_value(),
            "{} is not a folder, and {} has no such model with a {}; check the spelling, and for "
            "GGUF files or an adapter use the model that they were made from",
            name_, settings_.endpoint, first_file);
    const std::string& commit = first->commit;

    fetch_optional_files(commit);
    if (needed_ == ModelFiles::all && fetch(commit, first_file)) {
      fetch(commit, kModelOptFile);
      load_model_config(cache_.snapshot(commit));  // refuses a model before its gigabytes arrive
    }
    const auto obtain = [&](const std::string& file) { return fetch(commit, file); };
    if (const auto missing = first_missing(cache_.snapshot(commit), needed_, obtain)) {
      fail(
          "{} has no {}; use a release of the model that has tokenizer.json and all its weights in "
          "safetensors, not in .bin or GGUF files",
          name_, *missing);
    }
    cache_.set_main_commit(commit);
    return cache_.snapshot(commit);
  }

  void fetch_optional_files(const std::string& commit) {
    fetch_if_there(commit, optional_files(needed_));
    fetch_if_there(commit, older_token_files(cache_.snapshot(commit)));
  }

  void fetch_if_there(const std::string& commit, const std::vector<std::string>& files) {
    for (const std::string& file : files) {
      if (!cache_.is_known_absent(commit, file) && !fetch(commit, file)) {
        cache_.mark_absent(commit, file);
      }
    }
  }

  // False if the repository has no such file.
  bool fetch(const std::string& commit, const std::string& file) {
    if (cache_.has(commit, file)) {
      return true;
    }
    const std::optional<hub::RemoteFile> remote = client_.describe(commit, file);
    if (!remote) {
      return false;
    }
    const hub::FileLock lock(cache_.lock_file(remote->hash), file);
    const fs::path blob = cache_.blob(remote->hash);
    if (!fs::exists(blob)) {
      announce_once();
      client_.download(*remote, blob);
    }
    cache_.link(commit, file, remote->hash);
    return true;
  }

  void announce_once() {
    if (settings_.show_progress && !announced_) {
      fmt::print(stderr, "Downloading {} into {}\n", name_, settings_.cache.string());
    }
    announced_ = true;
  }

  std::string name_;
  ModelFiles needed_;
  hub::Settings settings_;
  RepoCache cache_;
  Client client_;
  bool announced_ = false;
};

}  // namespace

fs::path resolve_model(const std::string& name, ModelFiles needed) {
  if (name == hub::kPocket) {
    const std::optional<fs::path> folder = hub::find_pocket();
    require(folder.has_value(),
            "pocket is neither installed with tinyinfer nor in the checkout that built it. Give "
            "the folder of a copy, or run meson install");
    return *folder;
  }
  try {
    if (fs::is_directory(name)) {
      return name;
    }
    if (fs::exists(name)) {
      refuse_other_format(name);
      fail("{} is a file: give the model's folder", name);
    }
    require(is_hub_name(name), "there is no folder '{}', and a hub name looks like owner/model",
            name);
    return Fetcher(name, needed).resolve();
  } catch (const fs::filesystem_error& error) {
    fail("cannot use {}: {}", error.path1().string(),
         hub::explain_write_error(error.code().value()));
  }
}

}  // namespace tinyinfer
