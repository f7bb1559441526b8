// A file that one process at a time adds to.
#pragma once

#include <filesystem>
#include <string_view>

namespace tinyinfer::cli {

// Whatever fails, as on a full disk, throws an Error.
class LockedFile {
 public:
  // Creates the file if need be, and changes nothing in it. Throws if another process has it.
  explicit LockedFile(std::filesystem::path path);
  ~LockedFile();
  LockedFile(const LockedFile&) = delete;
  LockedFile& operator=(const LockedFile&) = delete;

  // Nothing is buffered, so the text outlives the process as soon as this returns.
  void append(std::string_view text);

  // Waits until all is on the disk. Some file systems report a failure only then.
  void sync();

  // Gives this file's name to `other` in one step, so that whoever looks finds one or the other
  // whole. This object then stands for the new file.
  void replace_with(LockedFile& other);

 private:
  [[nodiscard]] bool lock() const;
  [[noreturn]] void fail_to_write() const;

  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace tinyinfer::cli
