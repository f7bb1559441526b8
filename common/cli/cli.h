// The `tinyinfer` command line. It knows no chapter: main() hands it what they provide.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <vector>

#include "api/serving_chapter.h"
#include "core/ceilings.h"
#include "core/engine.h"

namespace tinyinfer {

struct Chapters {
  std::function<std::unique_ptr<Engine>(EngineOptions)> make_engine;
  std::function<std::vector<TensorSummary>(const std::filesystem::path& folder)> list_tensors;
  std::function<Storage(const EngineOptions&)> storage_for;  // what make_engine would choose
  std::function<Ceilings()> measure_ceilings;
  api::ServingChapter serving;
};

// Returns the process's exit status.
int run_cli(int argc, char** argv, const Chapters& chapters);

}  // namespace tinyinfer
