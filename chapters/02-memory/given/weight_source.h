// Where a model's weights come from: a checkpoint, or a random generator.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "01-loading/given/checkpoint.h"
#include "02-memory/given/weight_list.h"
#include "02-memory/upload.h"
#include "core/model_config.h"

namespace tinyinfer {

// The tensors and sources that it returns are valid for as long as the WeightSource lives.
class WeightSource {
 public:
  // With no folder, the weights are random, and the same each time.
  WeightSource(const std::optional<std::filesystem::path>& folder, const ModelConfig& config);

  // The config that was given, except that tied_embedding is false if the checkpoint has an output
  // matrix that differs from the embedding.
  [[nodiscard]] const ModelConfig& config() const { return config_; }

  // Returns a source that reads the tensor as BF16. Throws an Error that names the tensor if it is
  // missing, or has another shape.
  TensorSource find(NamedShape wanted);

  // Returns the checkpoint's tensor of that name, whatever its dtype, or null if there is none.
  [[nodiscard]] const StoredTensor* peek(const std::string& name) const;

  // Like peek(), but it marks the tensor as used, and throws an Error if there is none.
  const StoredTensor& take(const std::string& name);

  // Throws an Error if a layer or the output matrix has a tensor that neither find() nor take() was
  // asked for. Otherwise a layer or a bias that the config does not mention would be silently left
  // out, and every answer would be wrong.
  void require_all_used() const;

 private:
  ModelConfig config_;
  std::optional<Checkpoint> checkpoint_;
  std::set<std::string> used_;
};

// Throws an Error that names the tensor unless it has this shape.
void require_stored_shape(const StoredTensor& tensor, const NamedShape& wanted);

}  // namespace tinyinfer
