// The step loop, which joins the scheduler, the pipeline and the text streams.
#pragma once

#include <memory>
#include <vector>

#include "08-batching/scheduler.h"
#include "12-engine/given/model_runner.h"
#include "core/engine.h"

namespace tinyinfer {

// step() launches the next step before it waits for the last. A request with penalties is the
// exception: its next step needs the last token on the host.
//
//  - A request gives one Output for each token, in order, and none after the one with `finish`.
//  - The loop fills in an Output's request, token, text and finish, and copies its logprob and
//    top_logprobs from the SampledToken. Given code drops those where they were not asked for.
//  - An EOS token is an Output too, with FinishReason::stop, but its bytes are not part of the
//    text. With ignore_eos it is a token like any other.
//  - A stop string ends the request with FinishReason::stop, at the token that completes it.
//  - The last Output also carries any text that was held back.
//  - A request's n-th token is drawn with RowSettings::draw = n, counting from 0. So with one seed
//    it gives one answer, near ties aside: alone, in a batch, after preemption, or on a prefix hit.
//  - When a request ends or is cancelled, its blocks are free at once.
//  - No step allocates device memory.
class StepLoop {
 public:
  virtual ~StepLoop() = default;

  // Queues a request that has passed validate(), as a Job with this id, which is a new one. Throws
  // an Error, and changes nothing, if make_text_stream() or the scheduler refuses it.
  virtual void add(RequestId id, Request request) = 0;

  // These three are as in core/engine.h.
  virtual void cancel(RequestId id) = 0;
  virtual std::vector<Output> step() = 0;
  [[nodiscard]] virtual bool busy() const = 0;
};

// All three outlive the loop. `scheduler` batches continuously, within runner.limits().
std::unique_ptr<StepLoop> make_step_loop(const EngineOptions& options, ModelRunner& runner,
                                         Scheduler& scheduler);

}  // namespace tinyinfer
