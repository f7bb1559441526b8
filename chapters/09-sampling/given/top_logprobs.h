// The likeliest tokens of each row, for a client that asks what else the model considered.
#pragma once

#include "core/logprobs.h"
#include "gpu/views.h"

namespace tinyinfer {

// Lists the top.cols largest logits of each row, the largest first, and of equals the lower id.
//
//   logits    [rows, vocab], with no NaN
//   tokens    [rows]: any token of each row whose logit is finite
//   logprobs  [rows]: token_logprobs() of those tokens
//   top       [rows, at most vocab]
//
// Two log-probabilities of a row differ as their logits do, so the known one gives all the others.
// No second sum is taken, and tokens[r], if it is listed, has logprobs[r] to the bit.
void top_logprobs(Matrix<const float> logits, Vector<const TokenId> tokens,
                  Vector<const float> logprobs, Matrix<TokenLogprob> top, cudaStream_t stream);

}  // namespace tinyinfer
