// Words for a write to the cache that failed.
#pragma once

#include <cerrno>
#include <cstring>
#include <string>

namespace tinyinfer::hub {

constexpr const char* kCureForFullDisk = "make room, or set HF_HOME to another disk";

// The system's description of an errno, with the cure if the disk is full.
inline std::string explain_write_error(int error) {
  const std::string cause = std::strerror(error);
  return error == ENOSPC || error == EDQUOT ? cause + ": " + kCureForFullDisk : cause;
}

}  // namespace tinyinfer::hub
