// The log-probabilities of one prompt's own tokens, gathered chunk by chunk.
#pragma once

#include <utility>
#include <vector>

#include "08-batching/plan.h"
#include "12-engine/given/model_runner.h"
#include "core/engine.h"

namespace tinyinfer {

class ScoredPrompt {
 public:
  ScoredPrompt(const Request& request, ModelRunner& runner);

  // A token from the prefix cache is not run, and so has no logits. To rule that out, the scheduler
  // is shown a first token that no other job has. After a preemption the job can still get its own
  // blocks back, and their rows have been scored.
  void disguise(Job& job) const;

  // Takes each of the job's chunks before it is launched, and puts the true first token back.
  //
  // A step has logits for one row of each sequence, and scoring needs them for every row. So this
  // runs the chunk's rows now, as many at a time as there is room for logits, and waits for them.
  // It leaves the step only the last row.
  void score(Chunk& chunk);

  // For tokens 1 and up, once a chunk has sampled. A second call returns nothing.
  std::vector<ScoredToken> take() { return std::exchange(scores_, {}); }

 private:
  void score_rows(const Chunk& chunk, int first_position, int rows);

  ModelRunner& runner_;
  std::vector<TokenId> tokens_;
  int top_count_;
  std::vector<ScoredToken> scores_;
  bool done_ = false;
};

}  // namespace tinyinfer
