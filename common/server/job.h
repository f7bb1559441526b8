// The engine's work for one client's request, which may have several choices.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include "core/engine.h"
#include "server/api/api_error.h"
#include "server/inbox.h"

namespace tinyinfer::server {

// An output whose `request` is the index of its choice, or the error that ends the job.
using News = std::variant<Output, ApiError>;

// Destroying a job cancels what is left of it, and gives up its place in the queue.
class Job {
 public:
  Job(std::shared_ptr<Inbox<News>> inbox, std::function<void()> end)
      : inbox_(std::move(inbox)), end_(std::move(end)) {}
  ~Job() { end_(); }
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  std::vector<News> take(std::chrono::milliseconds patience) { return inbox_->take(patience); }

 private:
  std::shared_ptr<Inbox<News>> inbox_;
  std::function<void()> end_;
};

}  // namespace tinyinfer::server
