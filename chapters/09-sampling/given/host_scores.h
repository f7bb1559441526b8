// Brings one step's log-probabilities and top lists to the host.
#pragma once

#include "09-sampling/given/sampler.h"
#include "core/logprobs.h"
#include "gpu/pinned.h"

namespace tinyinfer {

class HostScores {
 public:
  explicit HostScores(int max_rows);

  // Queues the copies on `stream`, and does not wait. It queues none if no scores were asked for.
  void download(const Sampled& sampled, cudaStream_t stream);

  // Call it once the stream has got past download(). With no scores it gives zero and no list.
  [[nodiscard]] ScoredToken row(int index) const;

 private:
  PinnedArray<float> logprobs_;    // [rows_]
  PinnedArray<TokenLogprob> top_;  // [rows_, top_count_]
  int rows_ = 0;
  int top_count_ = 0;
};

}  // namespace tinyinfer
