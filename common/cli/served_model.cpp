#include "cli/served_model.h"

#include <utility>

#include "cli/console.h"

namespace tinyinfer::cli {
namespace {

// A shape has no tokenizer. Each id gets a space and letters of its own, about as long as a word.
std::vector<std::string> made_up_words(int vocab) {
  constexpr int kLetters = 26;
  std::vector<std::string> words(vocab, " ");
  for (int id = 0; id < vocab; ++id) {
    for (int rest = id + 1; rest > 0; rest /= kLetters) {
      words[id] += static_cast<char>('a' + rest % kLetters);
    }
  }
  return words;
}

// Fills in what the model's files say, and gives the folder of its weights if it has one.
std::optional<std::filesystem::path> load(const ModelFlags& flags, server::ServedModel& model) {
  if (const std::optional<ModelConfig> shape = find_shape(flags)) {
    model.config = *shape;
    model.token_bytes = made_up_words(shape->vocab);
    return std::nullopt;
  }
  std::filesystem::path folder = find_model(flags, ModelFiles::all);
  model.config = load_model_config(folder);
  model.tokenizer = Tokenizer::load(folder);
  model.token_bytes = model.tokenizer->token_bytes();
  try {
    model.chat_template = ChatTemplate::load(folder);
  } catch (const Error& error) {
    note("This model can take prompts, but no messages: {}", error.what());
  }
  return folder;
}

}  // namespace

ServedEngine start_served_engine(const Chapters& chapters, const ModelFlags& model_flags,
                                 const EngineFlags& engine_flags) {
  server::ServedModel model{.name = model_flags.name, .root = model_flags.name};
  const std::optional<std::filesystem::path> weights = load(model_flags, model);
  const EngineOptions defaults{
      .config = model.config, .weights = weights, .token_bytes = model.token_bytes};
  std::unique_ptr<Engine> engine = start_engine(chapters, with_flags(defaults, engine_flags));
  model.max_model_len = engine->info().max_model_len;
  return {std::move(model), std::move(engine)};
}

}  // namespace tinyinfer::cli
