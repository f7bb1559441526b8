// Notes what a scheduler did, and draws it.
#pragma once

#include <chrono>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "08-batching/scheduler.h"
#include "demo/svg.h"

namespace tinyinfer {

struct Timeline {
  struct Ending {
    int step = 0;        // the number of steps that it took, waiting included
    double seconds = 0;  // since the first step began
    FinishReason reason = FinishReason::stop;
  };

  std::string name;
  std::vector<StepPlan> steps;
  std::map<RequestId, Ending> endings;
};

// Passes every call on to a real scheduler, and fills in a timeline on the way.
class RecordingScheduler : public Scheduler {
 public:
  RecordingScheduler(Scheduler& inner, Timeline& timeline) : inner_(inner), timeline_(timeline) {}

  void add(Job job) override { inner_.add(std::move(job)); }
  void cancel(RequestId id) override { inner_.cancel(id); }
  StepPlan schedule() override;
  std::optional<FinishReason> record(RequestId id, TokenId token) override;
  [[nodiscard]] EngineSnapshot snapshot() const override { return inner_.snapshot(); }
  [[nodiscard]] QueueView queue() const override { return inner_.queue(); }
  [[nodiscard]] PoolView pool() const override { return inner_.pool(); }

 private:
  Scheduler& inner_;
  Timeline& timeline_;
  std::chrono::steady_clock::time_point start_;
};

// One chart for each timeline, with a line for each slot and a column for each step.
Svg draw_timelines(std::span<const Timeline> timelines, int slots);

}  // namespace tinyinfer
