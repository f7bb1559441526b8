#include "server/api/choice.h"

#include <algorithm>
#include <utility>

namespace tinyinfer::server {
namespace {

std::size_t count_characters(std::string_view utf8) {
  const auto starts_character = [](char byte) { return (byte & 0xC0) != 0x80; };
  return std::ranges::count_if(utf8, starts_character);
}

}  // namespace

void Choice::add(const Output& output) {
  if (answer_tokens_ == 0) {
    cached_tokens_ = output.cached_tokens;
    if (echo_) {
      echo_prompt(output.prompt_logprobs);
    }
  }
  part_.text += output.text;
  part_.finish = output.finish;
  if (output.token != kNoToken) {
    ++answer_tokens_;
    if (request_.logprobs) {
      report(output.token, ScoredToken{output.logprob.value(), output.top_logprobs});
    }
  }
}

ChoicePart Choice::take() {
  return std::exchange(part_, {});
}

void Choice::echo_prompt(const std::vector<ScoredToken>& scores) {
  std::string bytes;
  for (std::size_t i = 0; i < request_.prompt.size(); ++i) {
    bytes += model_.bytes_of(request_.prompt[i]);
    if (request_.logprobs) {
      report(request_.prompt[i], i == 0 ? std::nullopt : std::optional(scores.at(i - 1)));
    }
  }
  part_.text = repair_utf8(bytes);
  // The answer's text starts afresh, even if the prompt ends in the middle of a character.
  reported_characters_ += count_characters(reported_text_.finish());
}

void Choice::report(TokenId id, std::optional<ScoredToken> score) {
  part_.tokens.push_back({.id = id, .score = std::move(score), .offset = reported_characters_});
  reported_characters_ += count_characters(reported_text_.push(model_.bytes_of(id)));
}

}  // namespace tinyinfer::server
