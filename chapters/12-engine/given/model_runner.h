// Everything that lives on the device, and the choice of kernels for each step.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "02-memory/given/model.h"
#include "05-gemm/matmul.h"
#include "06-attention/forward.h"
#include "07-kv-cache/given/kv_memory.h"
#include "08-batching/given/batch_buffers.h"
#include "09-sampling/given/host_scores.h"
#include "09-sampling/given/sampler.h"
#include "11-fast-decode/fused_step.h"
#include "11-fast-decode/given/wide_step.h"
#include "12-engine/given/step_graphs.h"
#include "core/engine.h"
#include "gpu/device.h"
#include "gpu/stream.h"

namespace tinyinfer {

// A step is upload(), forward(), sample(). Each queues its work on stream() and does not wait.
class ModelRunner {
 public:
  // Loads the model and makes every allocation that a step will need.
  explicit ModelRunner(const EngineOptions& options);

  // The plan's batch on the device. It may have been padded for a graph.
  DeviceBatch upload(const StepPlan& plan);

  // Runs the batch that was uploaded last.
  void forward(const DeviceBatch& step);

  // One token for each row of `job`, from the logits of the last forward().
  Sampled sample(const SamplingJob& job);

  // Not part of a step. Runs a chunk of at most limits().max_sequences rows, waits for it, and
  // returns the score of next[i] in row i.
  std::vector<ScoredToken> score(const Chunk& chunk, std::span<const TokenId> next, int top_count);

  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }
  [[nodiscard]] const SchedulerLimits& limits() const { return limits_; }
  [[nodiscard]] const EngineInfo& info() const { return info_; }
  [[nodiscard]] const KvMemory& kv_memory() const { return *kv_memory_; }

 private:
  [[nodiscard]] Matrix<float> logits(int rows) const;
  void enqueue_forward(const DeviceBatch& step);
  void prepare_tuned_path();

  Device device_;
  EngineInfo info_;
  SchedulerLimits limits_;
  Stream stream_;
  Model model_;
  std::unique_ptr<Products> products_;
  Sampler sampler_;
  HostScores scores_;  // for score()
  std::unique_ptr<KvMemory> kv_memory_;
  std::unique_ptr<BatchBuffers> batch_buffers_;

  // One of these two is there, and takes any batch.
  std::unique_ptr<ForwardPass> forward_;
  std::optional<WideStep> wide_step_;
  DeviceBuffer logits_;  // float [max_sequences, vocab]; the wide step brings its own

  // The rest of the tuned path. Each is empty where the card or the shapes rule it out.
  std::unique_ptr<FusedStep> fused_step_;
  StepGraphs graphs_;
};

}  // namespace tinyinfer
