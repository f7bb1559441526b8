#include "01-loading/given/checkpoint.h"

#include <fmt/format.h>

#include "core/error.h"
#include "core/files.h"
#include "core/model_folder.h"

namespace tinyinfer {

namespace fs = std::filesystem;

Checkpoint::Checkpoint(const fs::path& folder) {
  for (const fs::path& path : weight_files(folder)) {
    add_file(path);
  }
}

void Checkpoint::add_file(const fs::path& path) {
  const std::span<const std::byte> file = files_.emplace_back(path).bytes();
  refuse_lfs_pointer(path, file);
  try {
    for (auto& [name, tensor] : parse_safetensors(file)) {
      const bool is_new = tensors_.try_emplace(name, std::move(tensor)).second;
      require(is_new, "tensor {} is in another shard too", name);
    }
  } catch (const Error& error) {
    fail_as_damaged(path, fmt::format("{}: {}", path.string(), error.what()));
  }
}

std::vector<TensorSummary> summarize_tensors(const std::filesystem::path& folder) {
  const Checkpoint checkpoint(folder);
  std::vector<TensorSummary> summaries;
  for (const auto& [name, tensor] : checkpoint.tensors()) {
    summaries.push_back({name, tensor.dtype, tensor.shape, tensor.data.size()});
  }
  return summaries;
}

}  // namespace tinyinfer
