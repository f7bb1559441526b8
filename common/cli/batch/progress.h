// A batch's progress on standard error: one line that is redrawn on a terminal, and elsewhere a new
// line now and then.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "cli/stopwatch.h"

namespace tinyinfer::cli {

class BatchProgress {
 public:
  // `done` lines of the `total` were written by earlier runs.
  BatchProgress(std::int64_t done, std::int64_t total);
  ~BatchProgress();
  BatchProgress(const BatchProgress&) = delete;
  BatchProgress& operator=(const BatchProgress&) = delete;

  void add(std::int64_t lines, std::int64_t tokens);

  // A line of its own, which the progress does not draw over.
  void say(std::string_view message);

  // Such as "120 of 5000 lines, 8210 tokens at 412 tokens/s".
  [[nodiscard]] std::string summary() const;

 private:
  [[nodiscard]] std::string time_left() const;
  void erase();

  std::int64_t done_before_;
  std::int64_t done_;
  std::int64_t total_;
  std::int64_t tokens_ = 0;
  bool on_terminal_;
  bool is_drawn_ = false;
  Stopwatch since_start_;
  Stopwatch since_shown_;
};

}  // namespace tinyinfer::cli
