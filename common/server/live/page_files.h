// The files of server/page/, which tools/build/embed_files.py puts into the program.
#pragma once

#include <span>
#include <string_view>

namespace tinyinfer::server {

struct PageFile {
  std::string_view name;
  std::string_view content;
};

std::span<const PageFile> page_files();

}  // namespace tinyinfer::server
