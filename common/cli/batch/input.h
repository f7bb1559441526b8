// The lines of a batch's input, one at a time, so that the file may be larger than memory.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

namespace tinyinfer::cli {

constexpr std::size_t kMaxLineBytes = 16'000'000;

struct InputLine {
  std::int64_t number = 0;  // as an editor counts, from 1
  std::string text;         // with no byte-order mark, and no white space at either end
  bool too_long = false;    // then `text` is only its start
};

class BatchInput {
 public:
  // Throws an Error for a file that cannot be read, or that as a whole is not JSON Lines in UTF-8.
  explicit BatchInput(std::filesystem::path path);

  // The next line that is not blank.
  std::optional<InputLine> next();

  void rewind();

  // How many such lines the file has.
  [[nodiscard]] std::int64_t size() const { return size_; }

 private:
  void check_first(const InputLine& line) const;

  std::filesystem::path path_;
  std::ifstream file_;
  std::vector<char> buffer_;
  std::int64_t size_ = 0;
  std::int64_t next_number_ = 1;
};

}  // namespace tinyinfer::cli
