// Turns JSON schemas and tools into a Constraint, with xgrammar.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/constraint.h"
#include "core/engine.h"
#include "core/error.h"
#include "grammar/answer_rules.h"

namespace tinyinfer::grammar {

// A schema that is wrong, is past a limit, or uses what cannot be enforced. The message names the
// keyword, and where in the schema it stands.
class SchemaError : public Error {
 public:
  SchemaError(const std::string& message, std::optional<int> index) : Error(message), tool(index) {}

  std::optional<int> tool;  // the index of the tool whose schema it is, if it is a tool's
};

// Too many schemas are being compiled. The same one may succeed later.
class CompilerBusy : public Error {
 public:
  using Error::Error;
};

struct Vocabulary {
  int size = 0;  // the model's
  // These two are as in EngineOptions.
  std::vector<std::string> token_bytes;
  std::map<TokenId, std::string> special_tokens;
};

inline Vocabulary vocabulary_of(const EngineOptions& model) {
  return {model.config.vocab, model.token_bytes, model.special_tokens};
}

// Any number of threads may use it at once, and its constraints may outlive it.
class Compiler {
 public:
  virtual ~Compiler() = default;

  // This can take seconds, so the engine's thread must not call it. Recent results are kept. Throws
  // a SchemaError or a CompilerBusy. In a program built without xgrammar, it throws an Error that
  // says how to get it.
  virtual std::shared_ptr<const Constraint> compile(const AnswerRules& rules) = 0;
};

// This takes next to no time: the vocabulary is prepared when the first rules come. Call it before
// the engine is made.
std::unique_ptr<Compiler> make_compiler(Vocabulary vocabulary);

}  // namespace tinyinfer::grammar
