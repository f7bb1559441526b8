// The tensors of a checkpoint folder, whether they are in one file or in several shards.
#pragma once

#include <filesystem>
#include <list>
#include <map>
#include <string>
#include <vector>

#include "01-loading/safetensors.h"
#include "core/mapped_file.h"
#include "core/tensor_summary.h"

namespace tinyinfer {

class Checkpoint {
 public:
  // Throws an Error that names the file at fault.
  explicit Checkpoint(const std::filesystem::path& folder);

  // The tensors point into the mapped files, so their data lives as long as this object does.
  [[nodiscard]] const std::map<std::string, StoredTensor>& tensors() const { return tensors_; }

 private:
  void add_file(const std::filesystem::path& path);

  std::list<MappedFile> files_;
  std::map<std::string, StoredTensor> tensors_;
};

// The names, types and shapes of a folder's tensors. It reads only the files' headers.
std::vector<TensorSummary> summarize_tensors(const std::filesystem::path& folder);

}  // namespace tinyinfer
