#include "core/engine.h"

#include "core/error.h"

namespace tinyinfer {

void validate(const Request& request, const ModelConfig& config) {
  for (const TokenId id : request.prompt) {
    require(id >= 0 && id < config.vocab, "token id {} is outside the vocabulary, which is 0 to {}",
            id, config.vocab - 1);
  }
  require(request.top_logprobs >= 0 && request.top_logprobs <= kMaxTopLogprobs,
          "top_logprobs must be from 0 to {}, not {}", kMaxTopLogprobs, request.top_logprobs);
  validate(request.sampling);
}

}  // namespace tinyinfer
