// Names a stretch of the host's time, so that a profiler can show which work it queued. The names
// are NVTX ranges, which cost nothing unless a profiler is listening.
#pragma once

#if !defined(TINYINFER_EMULATOR) && __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#define TINYINFER_HAS_NVTX
#endif

namespace tinyinfer {

// Lasts as long as the object does.
class [[maybe_unused]] Phase {
 public:
#ifdef TINYINFER_HAS_NVTX
  explicit Phase(const char* name) {
    nvtxRangePushA(name);
  }
  ~Phase() {
    nvtxRangePop();
  }
#else
  explicit Phase(const char* /*name*/) {}
#endif
  Phase(const Phase&) = delete;
  Phase& operator=(const Phase&) = delete;
};

}  // namespace tinyinfer
