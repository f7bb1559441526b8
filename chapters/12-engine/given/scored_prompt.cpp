#include "12-engine/given/scored_prompt.h"

#include <algorithm>
#include <cstddef>
#include <span>

namespace tinyinfer {
namespace {

// No vocabulary reaches this. The ids from here up to the largest serve as disguises.
constexpr TokenId kFirstDisguise = 1 << 30;

}  // namespace

ScoredPrompt::ScoredPrompt(const Request& request, ModelRunner& runner)
    : runner_(runner), tokens_(request.prompt), top_count_(request.top_logprobs) {}

void ScoredPrompt::disguise(Job& job) const {
  if (!tokens_.empty()) {
    job.prompt.front() = kFirstDisguise + static_cast<TokenId>(job.id % kFirstDisguise);
  }
}

void ScoredPrompt::score(Chunk& chunk) {
  if (chunk.first_position == 0) {
    chunk.tokens.front() = tokens_.front();
  }
  if (done_) {
    return;
  }
  require(chunk.first_position <= std::ssize(scores_),
          "request {} skips from position {} to {}, though it shares no prefix", chunk.request,
          scores_.size(), chunk.first_position);

  // The prompt's last row has no next token to score.
  const int chunk_end = chunk.first_position + static_cast<int>(chunk.tokens.size());
  const int end = std::min(chunk_end, static_cast<int>(tokens_.size()) - 1);
  const int most_rows = runner_.limits().max_sequences;
  for (int position = chunk.first_position; position < end; position += most_rows) {
    score_rows(chunk, position, std::min(most_rows, end - position));
  }

  chunk.first_position = chunk_end - 1;
  chunk.tokens.erase(chunk.tokens.begin(), chunk.tokens.end() - 1);
  done_ = chunk.samples;
}

void ScoredPrompt::score_rows(const Chunk& chunk, int first_position, int rows) {
  const auto fed = std::span(tokens_).subspan(first_position, rows);
  const auto next = std::span(tokens_).subspan(first_position + 1, rows);
  const Chunk part{.request = chunk.request,
                   .first_position = first_position,
                   .tokens = {fed.begin(), fed.end()},
                   .blocks = chunk.blocks};

  // Rows that a preemption makes the job run again replace their earlier scores.
  scores_.resize(std::max<std::size_t>(scores_.size(), first_position + rows));
  std::ranges::move(runner_.score(part, next, top_count_), scores_.begin() + first_position);
}

}  // namespace tinyinfer
