#include "cli/batch/locked_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <utility>

#include "cli/console.h"
#include "core/error.h"

namespace tinyinfer::cli {

LockedFile::LockedFile(std::filesystem::path path) : path_(std::move(path)) {
  // A limit on file size then fails a write as a full disk does, and does not kill the program.
  std::signal(SIGXFSZ, SIG_IGN);
  descriptor_ = open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor_ < 0) {
    fail("cannot write {}: {}", path_.string(), std::strerror(errno));
  }
  if (!lock()) {
    close(descriptor_);
    fail("another run is writing {}", path_.string());
  }
}

LockedFile::~LockedFile() {
  close(descriptor_);
}

// The system lets go of this lock however the process ends.
bool LockedFile::lock() const {
  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) {
      return false;
    }
    note("{} cannot be locked, so take care to start no second run on it.", path_.string());
  }
  // Between our open() and our flock(), the other run may have put a new file in this one's place.
  struct stat opened {};
  struct stat named {};
  return fstat(descriptor_, &opened) == 0 && stat(path_.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

void LockedFile::append(std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(descriptor_, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(written);
    } else if (errno != EINTR) {
      fail_to_write();
    }
  }
}

void LockedFile::sync() {
  if (fsync(descriptor_) != 0) {
    fail_to_write();
  }
}

void LockedFile::replace_with(LockedFile& other) {
  other.sync();
  if (std::rename(other.path_.c_str(), path_.c_str()) != 0) {
    fail_to_write();
  }
  std::swap(descriptor_, other.descriptor_);
}

void LockedFile::fail_to_write() const {
  const std::string reason = std::strerror(errno);
  fail("cannot write {}: {}. Once that is mended, the same command resumes", path_.string(),
       reason);
}

}  // namespace tinyinfer::cli
