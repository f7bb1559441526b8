#include <algorithm>
#include <unordered_map>

#include "08-batching/scheduler.h"
#include "12-engine/given/draw_history.h"
#include "12-engine/make_engine.h"
#include "12-engine/pipeline.h"
#include "12-engine/text_stream.h"

namespace tinyinfer {
namespace {

struct LiveRequest {
  DrawHistory history;
  std::unique_ptr<TextStream> text;
  bool wants_logprobs = false;
};

class PipelinedEngine : public Engine {
 public:
  explicit PipelinedEngine(EngineOptions options)
      : options_(std::move(options)),
        runner_(options_),
        scheduler_(make_continuous_scheduler(runner_.limits())),
        pipeline_(make_pipeline(runner_)) {}

  RequestId submit(Request request) override {
    // Whatever can refuse the request comes before anything is changed.
    validate(request, options_.config);
    LiveRequest live{DrawHistory(request), make_text_stream(request.stop), request.logprobs};
    scheduler_->add(
        {.id = next_id_,
         .prompt = std::move(request.prompt),
         .max_tokens = request.max_tokens,
         .eos_ids = request.ignore_eos ? std::vector<TokenId>() : options_.config.eos_ids});
    live_.emplace(next_id_, std::move(live));
    return next_id_++;
  }

  void cancel(RequestId request) override {
    scheduler_->cancel(request);
    live_.erase(request);
  }

  std::vector<Output> step() override {
    // A step is collected once another is queued behind it, or none can be.
    const bool launched = may_launch() && launch_next();
    if (pipeline_->in_flight() == (launched ? 1 : 0)) {
      return {};
    }

    std::vector<Output> outputs;
    for (const SampledToken& sampled : pipeline_->collect()) {
      // The request may have ended, or been cancelled, after this step was launched.
      if (live_.contains(sampled.request)) {
        outputs.push_back(accept(sampled));
      }
    }
    return outputs;
  }

  [[nodiscard]] bool busy() const override { return !live_.empty(); }
  [[nodiscard]] const EngineInfo& info() const override { return runner_.info(); }
  [[nodiscard]] EngineSnapshot snapshot() const override { return scheduler_->snapshot(); }
  [[nodiscard]] const std::vector<ChunkView>& last_batch() const override { return batch_; }
  [[nodiscard]] QueueView queue() const override { return {}; }
  [[nodiscard]] PoolView pool() const override { return {}; }

 private:
  [[nodiscard]] bool may_launch() const {
    const auto must_wait = [](const auto& live) { return live.second.history.needs_last_token(); };
    return pipeline_->in_flight() == 0 || std::ranges::none_of(live_, must_wait);
  }

  bool launch_next() {
    StepPlan plan = scheduler_->schedule();
    if (plan.empty()) {
      return false;
    }
    SamplingJob sampling;
    for (const Chunk& chunk : plan) {
      if (chunk.samples) {
        live_.at(chunk.request).history.add_row(sampling);
      }
    }
    pipeline_->launch(std::move(plan), sampling);
    return true;
  }

  Output accept(const SampledToken& sampled) {
    LiveRequest& live = live_.at(sampled.request);
    live.history.record(sampled.token);
    Output output{.request = sampled.request,
                  .token = sampled.token,
                  .finish = scheduler_->record(sampled.request, sampled.token)};
    if (live.wants_logprobs) {
      output.logprob = sampled.logprob;
    }

    const bool is_eos = output.finish == FinishReason::stop;
    if (!is_eos && sampled.token < std::ssize(options_.token_bytes)) {
      output.text = live.text->push(options_.token_bytes[sampled.token]);
    }
    if (output.finish) {
      output.text += live.text->finish();
    }
    if (live.text->stopped()) {
      output.finish = FinishReason::stop;
    }
    if (output.finish) {
      cancel(sampled.request);
    }
    return output;
  }

  EngineOptions options_;
  ModelRunner runner_;
  std::unique_ptr<Scheduler> scheduler_;
  std::unique_ptr<Pipeline> pipeline_;
  std::unordered_map<RequestId, LiveRequest> live_;
  RequestId next_id_ = 0;
  std::vector<ChunkView> batch_;
};

}  // namespace

std::unique_ptr<Engine> make_engine(EngineOptions options) {
  return std::make_unique<PipelinedEngine>(std::move(options));
}

}  // namespace tinyinfer
