// The step loop, which joins the scheduler, the pipeline and the text streams.
#pragma once

#include <memory>
#include <vector>

#include "08-batching/scheduler.h"
#include "12-engine/given/live_requests.h"
#include "12-engine/given/model_runner.h"
#include "12-engine/pipeline.h"
#include "core/engine.h"

namespace tinyinfer {

// step() launches the next step's forward pass, collects the previous step's tokens, and only then
// queues the next step's sampling. So the device always has work, and penalties count every token.
//
//  - A request gives one Output for each token, in order, and none after the one with `finish`.
//  - The loop fills in an Output's request, token, text and finish. LiveRequest::complete() adds
//    the rest, and may end the request too.
//  - An EOS token is an Output too, with FinishReason::stop, but its bytes are not part of the
//    text.
//  - A stop string ends the request with FinishReason::stop, at the token that completes it.
//  - The last Output also carries any text that was held back.
//  - When a request ends or is cancelled, it leaves the scheduler and the LiveRequests at once.
//  - No step allocates device memory.
class StepLoop {
 public:
  virtual ~StepLoop() = default;

  // Queues a request that has passed validate(), under this id, which is a new one. Throws an
  // Error, and changes nothing, if LiveRequest, job_for() or the scheduler refuses it.
  virtual void add(RequestId id, Request request) = 0;

  // These two are as in core/engine.h.
  virtual void cancel(RequestId id) = 0;
  virtual std::vector<Output> step() = 0;

  // The next two methods are parts of step(), which chapter 14 also calls directly.
  //
  // Collects the step that is in flight, if there is one, and launches nothing.
  virtual std::vector<Output> drain() = 0;
  // Records a sampled token for its request, which must not have ended or been cancelled, and
  // returns the token's Output. The token may end the request.
  virtual Output accept(const SampledToken& sampled) = 0;
};

// All four outlive the loop.
struct LoopParts {
  const EngineOptions& options;
  ModelRunner& runner;
  Scheduler& scheduler;  // it batches continuously, within runner.plan_limits()
  LiveRequests& requests;
};

std::unique_ptr<StepLoop> make_step_loop(LoopParts parts);

}  // namespace tinyinfer
