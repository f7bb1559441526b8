// Passes items from any thread to the one thread that takes them, in order. Giving never waits.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>
#include <vector>

namespace tinyinfer::server {

template <typename Item>
class Inbox {
 public:
  void give(Item item) {
    put(std::move(item));
    wake();
  }

  // The two halves of give(), for a giver who has several items and wakes the taker once.
  void put(Item item) {
    const std::lock_guard lock(mutex_);
    items_.push_back(std::move(item));
  }
  void wake() { filled_.notify_one(); }

  // All that has come, after waiting up to `patience` for the first. A taker that has fallen
  // behind so gets more at once, and catches up.
  std::vector<Item> take(std::chrono::milliseconds patience) {
    std::unique_lock lock(mutex_);
    if (patience.count() > 0) {  // even a wait of no time is a system call
      filled_.wait_for(lock, patience, [&] { return !items_.empty(); });
    }
    return std::exchange(items_, {});
  }

 private:
  std::mutex mutex_;
  std::condition_variable filled_;
  std::vector<Item> items_;
};

}  // namespace tinyinfer::server
