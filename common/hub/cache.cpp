#include "hub/cache.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>

#include "core/error.h"
#include "core/files.h"
#include "hub/hash.h"
#include "hub/parse.h"
#include "hub/write_error.h"

namespace tinyinfer::hub {
namespace {

namespace fs = std::filesystem;

// Writes under another name first, so that a reader never sees half of the text.
void write_whole(const fs::path& path, const std::string& text) {
  fs::create_directories(path.parent_path());
  const fs::path draft = fmt::format("{}.{}.tmp", path.string(), getpid());
  std::ofstream file(draft);
  file << text;
  file.close();
  if (!file) {
    fail("cannot write {}: {}", path.string(), explain_write_error(errno));
  }
  fs::rename(draft, path);
}

int open_lock_file(const fs::path& path) {
  fs::create_directories(path.parent_path());
  const int descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0664);
  if (descriptor < 0) {
    fail("cannot write {}: {}", path.string(), explain_write_error(errno));
  }
  return descriptor;
}

}  // namespace

RepoCache::RepoCache(const fs::path& cache, std::string name) {
  name.replace(name.find('/'), 1, "--");
  folder_ = cache / ("models--" + name);
  locks_ = cache / ".locks" / folder_.filename();
}

std::optional<std::string> RepoCache::main_commit() const {
  const fs::path ref = folder_ / "refs" / "main";
  if (!fs::exists(ref)) {
    return std::nullopt;
  }
  std::string commit = trim(read_text_file(ref));
  if (!is_hex(commit, kSha1Digits)) {
    return std::nullopt;
  }
  return commit;
}

void RepoCache::set_main_commit(const std::string& commit) const {
  // With no newline: Hugging Face's client would take one for part of the commit.
  write_whole(folder_ / "refs" / "main", commit);
}

fs::path RepoCache::snapshot(const std::string& commit) const {
  return folder_ / "snapshots" / commit;
}

fs::path RepoCache::blob(const std::string& hash) const {
  return folder_ / "blobs" / hash;
}

fs::path RepoCache::lock_file(const std::string& hash) const {
  return locks_ / (hash + ".lock");
}

bool RepoCache::has(const std::string& commit, const std::string& file) const {
  return fs::is_regular_file(snapshot(commit) / file);
}

void RepoCache::link(const std::string& commit, const std::string& file,
                     const std::string& hash) const {
  if (has(commit, file)) {
    return;  // another process got there first, and may be reading it
  }
  const fs::path path = snapshot(commit) / file;
  fs::create_directories(path.parent_path());
  fs::remove(path);  // a link whose blob was deleted
  std::error_code no_links;
  fs::create_symlink(blob(hash).lexically_relative(path.parent_path()), path, no_links);
  if (no_links) {
    fs::rename(blob(hash), path);  // a file system without links, such as exFAT
  }
}

bool RepoCache::is_known_absent(const std::string& commit, const std::string& file) const {
  return fs::exists(folder_ / ".no_exist" / commit / file);
}

void RepoCache::mark_absent(const std::string& commit, const std::string& file) const {
  write_whole(folder_ / ".no_exist" / commit / file, "");
}

FileLock::FileLock(const fs::path& path, const std::string& subject)
    : descriptor_(open_lock_file(path)) {
  // Any other failure means a file system without locks. There the hash check has to do.
  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    fmt::print(stderr, "Waiting for another program that is downloading {}\n", subject);
    while (flock(descriptor_, LOCK_EX) != 0 && errno == EINTR) {
    }
  }
}

FileLock::~FileLock() {
  close(descriptor_);
}

}  // namespace tinyinfer::hub
