#include "12-engine/given/model_runner.h"

#include <algorithm>
#include <numeric>
#include <span>

#include "12-engine/given/sizing.h"
#include "gpu/device.h"
#include "gpu/phase.h"

namespace tinyinfer {
namespace {

// The limits of a step, once it is known that one fits beside the weights.
SchedulerLimits limits_with_room(SchedulerLimits plan_limits, const EngineOptions& options) {
  const SchedulerLimits limits = with_draft_rows(plan_limits, options);
  require_room_for_model(options.config, limits, device_memory(), storage_for(options));
  return limits;
}

std::unique_ptr<KvMemory> allocate_pool(const ModelConfig& config, int blocks) {
  try {
    return std::make_unique<KvMemory>(config, blocks);
  } catch (const Error& error) {
    fail("no room for a KV cache of {} blocks ({}). Ask for fewer with --num-gpu-blocks-override",
         blocks, error.what());
  }
}

}  // namespace

ModelRunner::ModelRunner(const EngineOptions& options, const ModelLoader& load, WithoutPool /*tag*/,
                         const MaskerMaker& make_masker)
    : plan_limits_(step_limits(options)),
      limits_(limits_with_room(plan_limits_, options)),
      model_(load(options, stream())),
      sampler_(limits_.max_sequences, options.config.vocab, make_masker),
      scores_(limits_.max_sequences),
      passes_(model_.weights, options.kernels, {limits_.max_rows, limits_.max_sequences},
              stream()) {
  info_ = {
      .device = passes_.device().name,
      .block_tokens = kBlockTokens,
      .max_num_seqs = plan_limits_.max_sequences,
      .max_num_batched_tokens = plan_limits_.max_rows,
      .weight_bytes = model_.memory.bytes(),
      .activation_bytes = passes_.activation_bytes(),
      .most_draft_tokens = options.speculative ? options.speculative->num_speculative_tokens : 0};
  if (model_.formats) {
    info_.weight_bytes += model_.formats->weight_bytes();
    info_.activation_bytes += model_.formats->scratch_bytes();
    info_.storage = model_.formats->storage();
  }
}

ModelRunner::ModelRunner(const EngineOptions& options, const ModelLoader& load,
                         const MaskerMaker& make_masker)
    : ModelRunner(options, load, WithoutPool{}, make_masker) {
  const SchedulerLimits sized = with_pool(plan_limits_, options, passes_.device(), device_memory());
  add_pool(sized.blocks, sized.max_length);
}

void ModelRunner::add_pool(int blocks, int max_length) {
  info_.total_blocks = plan_limits_.blocks = limits_.blocks = blocks;
  info_.max_model_len = plan_limits_.max_length = limits_.max_length = max_length;
  kv_memory_ = allocate_pool(model_.weights.config, blocks);
  batch_buffers_ = std::make_unique<BatchBuffers>(limits_);
  passes_.add_fused_step(*kv_memory_, info_.most_draft_tokens > 0);
  if (passes_.is_tuned()) {
    record_graphs();
  }
  stream_.wait();
  info_.kernels = passes_.description();
  info_.kv_bytes = kv_memory_->bytes();
}

void ModelRunner::record_graphs() {
  const auto record = [this](const PackedBatch& shape, bool has_drafts) {
    const DeviceBatch step = send(shape, has_drafts);
    return capture_graph(stream(), [&] { run_pass(step); });
  };
  graphs_.add_decodes(plan_limits_.max_sequences, false, record);
  if (info_.most_draft_tokens > 0) {
    graphs_.add_decodes(std::min(limits_.max_sequences, kMostDraftStepRows), true, record);
  }
  if (passes_.pads_prompts()) {
    graphs_.allow_prompts(limits_, record);
  }
}

DeviceBatch ModelRunner::upload(const StepPlan& plan) {
  const Phase phase("upload");
  const bool has_drafts = std::ranges::any_of(plan, &Chunk::is_draft);
  PackedBatch packed = pack_batch(plan);
  graphs_.prepare(packed, has_drafts);
  return send(packed, has_drafts);
}

DeviceBatch ModelRunner::send(const PackedBatch& packed, bool has_drafts) {
  DeviceBatch step = batch_buffers_->upload(packed, stream());
  step.batch.has_drafts = has_drafts;
  return step;
}

void ModelRunner::forward(const DeviceBatch& step) {
  const Phase phase("forward");
  if (Graph* graph = graphs_.find(step.batch)) {
    graph->replay(stream());
  } else {
    run_pass(step);
  }
}

void ModelRunner::run_pass(const DeviceBatch& step) {
  const Matrix<float> logits = passes_.logits(step.batch.sample_rows.size);
  passes_.choose(step.batch).run(step.batch, *kv_memory_, step.tables, logits);
}

// Padding comes last, so the real rows' logits are the first ones.
Sampled ModelRunner::sample(const SamplingJob& job) {
  const Phase phase("sample");
  return sampler_.sample(passes_.logits(static_cast<int>(job.rows.size())), job, stream());
}

// There is room for the logits of max_sequences rows, so each pass takes that many.
std::vector<ScoredToken> ModelRunner::score(const ScoredRows& rows) {
  const Phase phase("score");
  const int total = static_cast<int>(rows.next.size());
  std::vector<ScoredToken> scores;
  for (int first = 0; first < total; first += limits_.max_sequences) {
    const int count = std::min(limits_.max_sequences, total - first);
    const auto tokens = rows.chunk.tokens.begin() + first;
    PackedBatch packed = pack_batch({{.first_position = rows.chunk.first_position + first,
                                      .tokens = {tokens, tokens + count},
                                      .blocks = rows.chunk.blocks}});
    packed.sample_rows.resize(count);
    std::iota(packed.sample_rows.begin(), packed.sample_rows.end(), 0);
    forward(send(packed, false));

    const auto next = std::span(rows.next).subspan(first, count);
    scores_.download(sampler_.score(passes_.logits(count), next, rows.top_count, stream()),
                     stream());
    stream_.wait();
    for (int row = 0; row < count; ++row) {
      scores.push_back(scores_.row(row));
    }
  }
  return scores;
}

}  // namespace tinyinfer
