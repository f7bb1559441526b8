#include "12-engine/given/model_runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "10-flash-attention/given/tuned_attention.h"
#include "12-engine/given/sizing.h"
#include "gpu/device.h"

namespace tinyinfer {
namespace {

// The fused kernels read the weights again for each eight rows. Above this, cuBLAS is faster.
constexpr int kMaxFusedRows = 8;

// Graphs are recorded for 1, 2, 4, 8 and 16 rows, and then for each multiple of this.
constexpr int kGraphRowStep = 16;

// On the emulator the plain kernels are the faster ones.
bool wants_tuned(Kernels kernels, const Device& device) {
  return kernels == Kernels::tuned || (kernels == Kernels::automatic && !device.emulated);
}

Model load_or_invent(const EngineOptions& options) {
  return options.weights ? load_model(*options.weights, options.config)
                         : random_model(options.config);
}

}  // namespace

ModelRunner::ModelRunner(const EngineOptions& options)
    : device_(current_device()),
      limits_(step_limits(options)),
      model_(load_or_invent(options)),
      products_(make_cublas_products(stream())),
      forward_(make_forward_pass(model_.weights, {limits_.max_rows, limits_.max_sequences})),
      logits_(sizeof(float) * limits_.max_sequences * options.config.vocab),
      sampler_(limits_.max_sequences, options.config.vocab),
      scores_(limits_.max_sequences) {
  limits_ = with_pool(limits_, options, device_memory());
  kv_memory_ = std::make_unique<KvMemory>(options.config, limits_.blocks);
  batch_buffers_ = std::make_unique<BatchBuffers>(limits_);

  info_ = {.device = device_.name,
           .kernels = "plain",
           .max_model_len = limits_.max_length,
           .total_blocks = limits_.blocks,
           .block_tokens = kBlockTokens,
           .max_num_seqs = limits_.max_sequences,
           .max_num_batched_tokens = limits_.max_rows,
           .weight_bytes = model_.memory.bytes(),
           .activation_bytes = forward_->activation_bytes(),
           .kv_bytes = kv_memory_->bytes()};
  if (wants_tuned(options.kernels, device_)) {
    prepare_tuned_path();
  }
  stream_.wait();
}

void ModelRunner::prepare_tuned_path() {
  const HeadShape heads = model_.weights.config.heads;
  std::string parts;
  if (device_.has_bf16_tensor_cores() && flash_takes(heads)) {
    split_workspace_ = make_split_workspace(heads, limits_.max_sequences, stream());
    parts += "flash attention, ";
  }
  if (device_.has_bf16_tensor_cores() && fused_step_takes(model_.weights)) {
    const Overlap overlap = device_.has_dependent_launch() ? Overlap::yes : Overlap::no;
    fused_step_ = make_fused_step(model_.weights, *kv_memory_, kMaxFusedRows, overlap);
    parts += overlap == Overlap::yes ? "fused decode, dependent launch, " : "fused decode, ";
  }
  info_.kernels = fmt::format("tuned ({}graphs)", parts);

  for (int rows = 1; rows < limits_.max_sequences; rows += std::min(rows, kGraphRowStep)) {
    capture_decode(rows);
  }
  capture_decode(limits_.max_sequences);
}

// A batch of nothing but padding has the addresses and the grids of every decode batch of its size.
void ModelRunner::capture_decode(int rows) {
  PackedBatch padding = pack_batch({});
  pad_batch(padding, rows);
  const DeviceBatch step = batch_buffers_->upload(padding, stream());
  graphs_[rows] = capture_graph(stream(), [&] { enqueue_forward(step); });
}

DeviceBatch ModelRunner::upload(const StepPlan& plan) {
  PackedBatch packed = pack_batch(plan);
  const auto graph = graphs_.lower_bound(static_cast<int>(packed.ids.size()));
  if (packed.is_decode() && graph != graphs_.end()) {
    pad_batch(packed, graph->first);
  }
  return batch_buffers_->upload(packed, stream());
}

void ModelRunner::forward(const DeviceBatch& step) {
  const auto graph = graphs_.find(step.batch.rows());
  if (step.batch.is_decode() && graph != graphs_.end()) {
    graph->second->replay(stream());
  } else {
    enqueue_forward(step);
  }
}

void ModelRunner::enqueue_forward(const DeviceBatch& step) {
  const Batch& batch = step.batch;
  const Matrix<float> out = logits(batch.sample_rows.size);
  if (fused_step_ && batch.is_decode() && batch.rows() <= kMaxFusedRows) {
    fused_step_->run(batch, step.tables, out);
  } else if (split_workspace_) {
    TunedAttention attention(*kv_memory_, step.tables, split_workspace_->as<void>());
    forward_->run(batch, {*products_, attention}, out);
  } else {
    PlainAttention attention(*kv_memory_, step.tables);
    forward_->run(batch, {*products_, attention}, out);
  }
}

// Padding comes last, so the real rows' logits are the first ones.
Sampled ModelRunner::sample(const SamplingJob& job) {
  return sampler_.sample(logits(static_cast<int>(job.rows.size())), job, stream());
}

std::vector<ScoredToken> ModelRunner::score(const Chunk& chunk, std::span<const TokenId> next,
                                            int top_count) {
  const int rows = static_cast<int>(chunk.tokens.size());
  require(rows <= limits_.max_sequences, "there are logits for {} rows, not {}",
          limits_.max_sequences, rows);
  PackedBatch packed = pack_batch({chunk});
  packed.sample_rows.resize(rows);
  std::iota(packed.sample_rows.begin(), packed.sample_rows.end(), 0);

  forward(batch_buffers_->upload(packed, stream()));
  scores_.download(sampler_.score(logits(rows), next, top_count, stream()), stream());
  stream_.wait();

  std::vector<ScoredToken> scores;
  scores.reserve(rows);
  for (int row = 0; row < rows; ++row) {
    scores.push_back(scores_.row(row));
  }
  return scores;
}

Matrix<float> ModelRunner::logits(int rows) const {
  return {logits_.as<float>(), rows, model_.weights.config.vocab};
}

}  // namespace tinyinfer
