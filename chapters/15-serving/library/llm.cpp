#include "15-serving/library/llm.h"

#include <utility>

#include "15-serving/given/json_object.h"
#include "15-serving/given/whole_engine.h"
#include "grammar/compiler.h"
#include "hub/hub.h"
#include "text/draft_choice.h"
#include "text/text_model.h"

namespace tinyinfer {

struct Llm::Parts {
  TextModel model;
  std::unique_ptr<grammar::Compiler> compiler;
  std::unique_ptr<Engine> engine;
};

Llm::Llm(const std::string& model, EngineOptions options) {
  const auto find = [](const std::string& name) { return resolve_model(name, ModelFiles::all); };
  parts_ = std::make_unique<Parts>(Parts{TextModel::load(find(model))});
  options = parts_->model.engine_options(std::move(options));
  parts_->compiler = grammar::make_compiler(grammar::vocabulary_of(options));
  parts_->engine = make_whole_engine(with_draft_model(std::move(options), find));
}

Llm::Llm(Llm&& other) noexcept = default;
Llm& Llm::operator=(Llm&& other) noexcept = default;
Llm::~Llm() = default;

std::vector<TokenId> Llm::chat_prompt(const std::vector<ChatMessage>& messages) const {
  return parts_->model.chat_prompt(messages, parts_->engine->info().max_model_len);
}

std::shared_ptr<const Constraint> Llm::json_object() const {
  return make_json_object_constraint(tokenizer().token_bytes(), config().vocab, Reasoning::none);
}

std::shared_ptr<const Constraint> Llm::json_schema(const std::string& schema) const {
  return parts_->compiler->compile({.schema = schema});
}

const ModelConfig& Llm::config() const {
  return parts_->model.config;
}

const Tokenizer& Llm::tokenizer() const {
  return parts_->model.tokenizer;
}

Engine& Llm::engine() {
  return *parts_->engine;
}

}  // namespace tinyinfer
