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

// Gives the model's files to `model`, if it has any, and returns what they say to the engine.
EngineOptions load(const ModelFlags& flags, api::ServedModel& model) {
  if (const std::optional<ModelConfig> shape = find_shape(flags)) {
    require(!flags.chat_template, "--chat-template needs a tokenizer, and a shape has none");
    return {.config = *shape, .token_bytes = made_up_words(shape->vocab)};
  }
  const TextModel& text =
      model.text.emplace(TextModel::load(find_model(flags, ModelFiles::all), flags.chat_template));
  if (text.template_error) {
    note("This model can take prompts, but no messages: {}", *text.template_error);
  }
  if (text.chat_template) {
    model.habits = TemplateHabits::probe(*text.chat_template, text.tokenizer.special_tokens());
  }
  return text.engine_options();
}

}  // namespace

ServedEngine start_served_engine(const Chapters& chapters, const ModelFlags& model_flags,
                                 const EngineFlags& engine_flags) {
  api::ServedModel model{
      .name = model_flags.name, .root = model_flags.name, .chapter = chapters.serving};
  const EngineOptions defaults = load(model_flags, model);
  model.config = defaults.config;
  model.token_bytes = defaults.token_bytes;
  model.special_tokens = defaults.special_tokens;
  model.constraints =
      std::make_shared<api::Constraints>(grammar::make_compiler(grammar::vocabulary_of(defaults)));
  std::unique_ptr<Engine> engine = start_engine(chapters, with_flags(defaults, engine_flags));
  model.max_model_len = engine->info().max_model_len;
  return {std::move(model), std::move(engine)};
}

}  // namespace tinyinfer::cli
