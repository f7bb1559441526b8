// Watches the engine for the page. While nobody asks for frames, a step costs it two additions.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "server/engine_thread.h"
#include "server/live/frame.h"

namespace tinyinfer::server {

class LiveView {
 public:
  explicit LiveView(std::string model) : model_(std::move(model)) {}

  // For the engine's thread to call after every step.
  void after_step(const Engine& engine, const std::vector<Output>& outputs);

  // The engine as it is now, as JSON. Any other thread may call this. Those who ask at about the
  // same time share one frame, so a whole class of watchers costs the engine no more than one.
  std::string frame(EngineThread& engine);

 private:
  Frame take_frame(const Engine& engine);

  const std::string model_;
  const Clock::time_point started_ = Clock::now();
  std::atomic<Clock::time_point> watched_until_;

  // Only the engine's thread touches these.
  std::int64_t steps_ = 0;
  std::int64_t tokens_ = 0;
  std::optional<StepLog> log_;  // none while nobody watches

  std::mutex mutex_;  // guards these two
  std::string last_frame_;
  Clock::time_point fresh_until_;
};

}  // namespace tinyinfer::server
