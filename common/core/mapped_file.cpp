#include "core/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <system_error>

#include "core/error.h"

namespace tinyinfer {

MappedFile::MappedFile(const std::filesystem::path& path) {
  std::error_code problem;
  size_ = std::filesystem::file_size(path, problem);
  if (problem == std::errc::no_such_file_or_directory && std::filesystem::is_symlink(path)) {
    fail(
        "{} is a link to {}, which is missing; download it again, or if the folder is a copy, make "
        "it with `cp -rL`",
        path.string(), std::filesystem::read_symlink(path).string());
  }
  require(!problem, "cannot read {}: {}", path.string(), problem.message());
  if (size_ == 0) {
    return;  // mmap refuses a length of zero
  }

  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    fail("cannot read {}: {}", path.string(), std::strerror(errno));
  }
  void* mapping = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, descriptor, 0);
  const int map_error = errno;
  close(descriptor);  // the mapping keeps the file open
  require(mapping != MAP_FAILED, "cannot map {}: {}", path.string(), std::strerror(map_error));
  data_ = static_cast<std::byte*>(mapping);
}

MappedFile::~MappedFile() {
  if (data_ != nullptr) {
    munmap(data_, size_);
  }
}

}  // namespace tinyinfer
