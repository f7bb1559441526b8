#include "emulator/runtime/fiber.h"

#include <sys/mman.h>

// boost::context::fiber unwinds a fiber that is dropped, which a faulted thread cannot allow.
#include <boost/context/detail/fcontext.hpp>
#include <utility>

#include "emulator/runtime/fault.h"

#ifdef TINYINFER_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif
#ifdef TINYINFER_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

namespace tinyinfer::emulator {
namespace {

using boost::context::detail::transfer_t;

constexpr std::size_t kGuardBytes = std::size_t{64} * 1024;

// What a switch hands to the fiber that it wakes.
struct Switch {
  Fiber* from;
  Fiber* to;
};

// If every stack began at the same place in its page, all would fight over a few cache sets.
std::size_t next_stagger() {
  constexpr std::size_t kStep = std::size_t{5} * 64;
  constexpr std::size_t kPeriod = 4096;
  thread_local std::size_t stagger = 0;
  stagger = (stagger + kStep) % kPeriod;
  return stagger;
}

}  // namespace

Fiber::Fiber(void (*entry)())
    : entry_(entry), has_run_(false), memory_(std::in_place, kGuardBytes + kStackBytes) {
  if (mprotect(guard().start, kGuardBytes, PROT_NONE) != 0) {
    die("too many stacks; set TINYINFER_EMULATOR_THREADS lower, or vm.max_map_count higher");
  }
  stack_ = {guard().end(), kStackBytes - next_stagger()};
  const auto start = [](transfer_t transfer) {
    const Switch first = *static_cast<Switch*>(transfer.data);
    first.to->arrive_from(*first.from, transfer.fctx);
    first.to->entry_();
  };
  context_ = boost::context::detail::make_fcontext(stack_.end(), stack_.bytes, start);
#ifdef TINYINFER_THREAD_SANITIZER
  sanitizer_state_ = __tsan_create_fiber(0);
#endif
}

Fiber::~Fiber() {
  if (memory_) {
#ifdef TINYINFER_ADDRESS_SANITIZER
    __asan_unpoison_memory_region(stack_.start, stack_.bytes);
#endif
#ifdef TINYINFER_THREAD_SANITIZER
    __tsan_destroy_fiber(sanitizer_state_);
#endif
  }
}

Range Fiber::guard() const {
  return {memory_->range().start, kGuardBytes};
}

void Fiber::switch_to(Fiber& next) {
  Switch leaving{this, &next};
#ifdef TINYINFER_ADDRESS_SANITIZER
  __sanitizer_start_switch_fiber(&sanitizer_state_, next.stack_.start, next.stack_.bytes);
#endif
#ifdef TINYINFER_THREAD_SANITIZER
  sanitizer_state_ = __tsan_get_current_fiber();
  __tsan_switch_to_fiber(next.sanitizer_state_, 0);
#endif
  // jump_fcontext() is called but never returns, after which the CPU mispredicts every return.
  // Going through a function that does return makes a switch far cheaper, but a new fiber cannot.
  const auto pass_on = [](transfer_t transfer) { return transfer; };
  const transfer_t back =
      std::exchange(next.has_run_, true)
          ? boost::context::detail::ontop_fcontext(next.context_, &leaving, pass_on)
          : boost::context::detail::jump_fcontext(next.context_, &leaving);
  arrive_from(*static_cast<Switch*>(back.data)->from, back.fctx);
}

void Fiber::arrive_from(Fiber& previous, void* previous_context) {
  previous.context_ = previous_context;
#ifdef TINYINFER_ADDRESS_SANITIZER
  const void* start = nullptr;
  __sanitizer_finish_switch_fiber(sanitizer_state_, &start, &previous.stack_.bytes);
  previous.stack_.start = static_cast<std::byte*>(const_cast<void*>(start));
#endif
}

}  // namespace tinyinfer::emulator
