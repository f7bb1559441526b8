// tinyinfer batch: answers a JSON Lines file offline, and resumes an earlier run. See
// docs/batch.md.
#pragma once

#include <optional>
#include <string>

#include "cli/answer.h"
#include "cli/model.h"

namespace tinyinfer::cli {

struct BatchOptions {
  ModelFlags model;
  EngineFlags engine;
  AnswerFlags answer;  // for the settings that a line leaves out
  std::string input;
  std::string output;
  bool chat = false;
  std::optional<std::string> served_model_name;
};

// Throws an Error unless every line has its answer at the end.
void batch(const BatchOptions& options, const Chapters& chapters);

}  // namespace tinyinfer::cli
