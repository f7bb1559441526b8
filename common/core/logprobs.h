// How likely the model found a token. Every value is taken before any sampling setting.
#pragma once

#include <vector>

#include "core/tokens.h"

namespace tinyinfer {

constexpr int kMaxTopLogprobs = 20;

struct TokenLogprob {
  TokenId token = 0;
  float logprob = 0;
};

// One token of a sequence, and what else could have stood in its place.
struct ScoredToken {
  float logprob = 0;
  // The likeliest tokens, likeliest first, and of equals the lower id. If the token itself is among
  // them, its entry equals `logprob` to the bit.
  std::vector<TokenLogprob> top;
};

}  // namespace tinyinfer
