#include "cli/batch.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <vector>

#include "cli/batch/runner.h"
#include "cli/console.h"
#include "cli/served_model.h"

namespace tinyinfer::cli {
namespace {

namespace fs = std::filesystem;

LineDefaults line_defaults(const BatchOptions& options, const ModelConfig& config) {
  const AnswerFlags& flags = options.answer;
  validate(flags, config);
  return {.request = {flags.max_tokens, flags.sampling, flags.stop, flags.ignore_eos},
          .prompts_are_messages = options.chat};
}

// It counts earlier runs' answers too, since the user will take the file as a whole.
void report_cut_answers(const BatchOutput& output) {
  constexpr std::size_t kMostNamed = 10;
  const std::vector<std::int64_t>& cut = output.cut_answers();
  if (cut.empty()) {
    return;
  }
  const std::set<std::int64_t> sorted(cut.begin(), cut.end());
  std::vector<std::int64_t> named(sorted.begin(), sorted.end());
  named.resize(std::min(sorted.size(), kMostNamed));
  note(
      "{} cut at the length limit, in line{} {}{}. For longer ones, raise --max-tokens and give "
      "another --output, or delete those records and give their lines a larger max_tokens.",
      cut.size() == 1 ? "1 answer was" : fmt::format("{} answers were", cut.size()),
      sorted.size() == 1 ? "" : "s", fmt::join(named, ", "),
      sorted.size() > kMostNamed ? " and more" : "");
}

// Refuses an output unless all its answers are of this model and this input. Gives the hashes of
// the settings that they were made with.
std::set<std::string> read_earlier_answers(const BatchOptions& options, const std::string& model,
                                           BatchInput& input, BatchOutput& output) {
  std::set<std::string> settings;
  std::map<std::int64_t, std::string> line_hashes;
  output.read_earlier([&](const RecordHeading& answer) {
    require(answer.made_from.model == model,
            "{} holds the answers of another model, or of this one in another quantization or with "
            "another --chat-template. Give another --output",
            options.output);
    settings.insert(answer.made_from.settings);
    line_hashes[answer.line] = answer.made_from.input;
  });

  std::optional<InputLine> line = input.next();
  for (const auto& [number, hash] : line_hashes) {
    while (line && line->number < number) {
      line = input.next();
    }
    require(line && line->number == number && hash_of_text(line->text) == hash,
            "{} belongs to another input: it answers a line {} that is not the one in {}. Give "
            "another --output",
            options.output, number, options.input);
  }
  input.rewind();
  return settings;
}

// The settings for the rest of an output, which must be those of its earlier answers. Flags such as
// --top-p with no temperature would sample, but an output that was begun greedily goes on so.
LineDefaults settings_to_resume(const BatchOptions& options, const LineDefaults& asked,
                                const SamplingParams& advised,
                                const std::set<std::string>& earlier) {
  if (earlier.empty() || earlier == std::set{hash_of_settings(asked, advised)}) {
    return asked;
  }
  LineDefaults as_begun = asked;
  std::optional<float>& temperature = as_begun.request.sampling.temperature;
  temperature = temperature.value_or(advised.temperature);
  require(earlier == std::set{hash_of_settings(as_begun, advised)},
          "{} was begun with other flags for sampling, length, stopping or --chat. Give the same "
          "ones to resume, or another --output",
          options.output);
  note("{} was begun at temperature {}, and goes on at that.", options.output, *temperature);
  return as_begun;
}

}  // namespace

void batch(const BatchOptions& options, const Chapters& chapters) {
  BatchInput input(options.input);
  require(!fs::exists(options.output) || !fs::equivalent(options.input, options.output),
          "--input and --output are the same file");
  const fs::path folder = find_model(options.model, ModelFiles::all);
  const ModelConfig config = load_model_config(folder);
  const SamplingParams& advised = config.default_sampling;
  const LineDefaults asked = line_defaults(options, config);
  const Storage storage = chapters.storage_for(
      {.config = config,
       .weights = options.engine.random_weights ? std::nullopt : std::optional(folder),
       .quantization = options.engine.quantization});
  Fingerprint made_from{.model = hash_of_model(folder, options.engine.random_weights, storage,
                                               options.model.chat_template)};

  BatchOutput output(options.output);
  const std::set<std::string> earlier =
      read_earlier_answers(options, made_from.model, input, output);
  const LineDefaults defaults = settings_to_resume(options, asked, advised, earlier);
  made_from.settings = hash_of_settings(defaults, advised);
  if (input.size() == 0) {
    note("{} has no lines.", options.input);
  } else if (output.size() > 0) {
    note("{} has the answers to {} of {} lines already.", options.output, output.size(),
         input.size());
  }
  if (output.size() == input.size()) {
    output.tidy();
    report_cut_answers(output);
    return;
  }

  auto [model, engine] = start_served_engine(
      chapters, {.name = folder.string(), .chat_template = options.model.chat_template},
      options.engine);
  model.name = options.served_model_name.value_or(options.model.name);

  output.tidy();
  const std::int64_t bad_lines = answer_lines(input, output, *engine, {model, defaults, made_from});
  output.tidy();
  report_cut_answers(output);
  require(output.size() >= input.size(), "interrupted. The same command resumes");
  require(bad_lines == 0,
          "{} of {} lines could not be answered. Mend them in place, and the same command answers "
          "only those",
          bad_lines, input.size());
}

}  // namespace tinyinfer::cli
