#pragma once

#include <cstddef>
#include <optional>

#include "emulator/runtime/mapping.h"

namespace tinyinfer::emulator {

// A stack, and a place in it to come back to. A CUDA thread needs one of its own while it waits.
class Fiber {
 public:
  static constexpr std::size_t kStackBytes = std::size_t{256} * 1024;

  // Stands for whichever ordinary stack switches away through it.
  Fiber() = default;
  // A new stack. The first switch to it calls `entry`, which must never return.
  explicit Fiber(void (*entry)());
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  // Leaves this fiber, which must be the running one. Returns when another switches back to it.
  void switch_to(Fiber& next);

  [[nodiscard]] const Range& stack() const { return stack_; }
  // The pages below the stack, which trap when it overflows.
  [[nodiscard]] Range guard() const;

 private:
  void arrive_from(Fiber& previous, void* previous_context);

  void* context_ = nullptr;
  Range stack_;
  void (*entry_)() = nullptr;
  bool has_run_ = true;
  std::optional<Mapping> memory_;
  [[maybe_unused]] void* sanitizer_state_ = nullptr;
};

}  // namespace tinyinfer::emulator
