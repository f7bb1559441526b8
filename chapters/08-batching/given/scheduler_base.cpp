#include "08-batching/given/scheduler_base.h"

#include <algorithm>

#include "core/error.h"

namespace tinyinfer {
namespace {

SchedulerLimits checked(SchedulerLimits limits) {
  require(limits.max_sequences > 0 && limits.max_rows > 0 && limits.blocks > 0,
          "a scheduler needs one sequence, one row and one block at least");
  // So every job that add() accepts fits in the pool by itself.
  const std::int64_t pool_tokens = std::int64_t{limits.blocks} * kBlockTokens;
  limits.max_length = static_cast<int>(std::min<std::int64_t>(limits.max_length, pool_tokens));
  return limits;
}

std::vector<RequestView> views_of(const std::deque<Sequence>& sequences) {
  std::vector<RequestView> views;
  views.reserve(sequences.size());
  for (const Sequence& sequence : sequences) {
    views.push_back({.request = sequence.id,
                     .tokens = sequence.length(),
                     .computed = sequence.scheduled,
                     .blocks = static_cast<int>(sequence.table.blocks.size())});
  }
  return views;
}

}  // namespace

SchedulerBase::SchedulerBase(SchedulerLimits limits)
    : limits_(checked(limits)), blocks_(limits.blocks, limits.prefix_caching) {}

void SchedulerBase::add(Job job) {
  waiting_.push_back(start_sequence(std::move(job), limits_.max_length));
}

void SchedulerBase::cancel(RequestId id) {
  for (std::deque<Sequence>* queue : {&running_, &waiting_}) {
    const auto sequence = std::ranges::find(*queue, id, &Sequence::id);
    if (sequence != queue->end()) {
      release(*sequence);
      queue->erase(sequence);
      return;
    }
  }
}

std::optional<FinishReason> SchedulerBase::record(RequestId id, TokenId token) {
  // A sequence may have been preempted since its token was planned.
  for (std::deque<Sequence>* queue : {&running_, &waiting_}) {
    const auto sequence = std::ranges::find(*queue, id, &Sequence::id);
    if (sequence != queue->end()) {
      const std::optional<FinishReason> finish = record_token(*sequence, token);
      if (finish) {
        cancel(id);
      }
      return finish;
    }
  }
  return std::nullopt;
}

EngineSnapshot SchedulerBase::snapshot() const {
  return {.waiting = static_cast<int>(waiting_.size()),
          .running = static_cast<int>(running_.size()),
          .used_blocks = blocks_.used_blocks(),
          .preemptions = preemptions_,
          .reused_tokens = reused_tokens_};
}

QueueView SchedulerBase::queue() const {
  return {.running = views_of(running_), .waiting = views_of(waiting_)};
}

PoolView SchedulerBase::pool() const {
  PoolView pool{.cached = blocks_.cached()};
  for (const Sequence& sequence : running_) {
    pool.tables.push_back({sequence.id, sequence.table.blocks});
  }
  return pool;
}

bool SchedulerBase::has_free_slot() const {
  return std::ssize(running_) < limits_.max_sequences;
}

Sequence& SchedulerBase::start_next() {
  running_.push_back(std::move(waiting_.front()));
  waiting_.pop_front();
  return running_.back();
}

void SchedulerBase::release(Sequence& sequence) {
  blocks_.publish(sequence.table, sequence.stored());
  blocks_.note_cached(sequence.stored());
  blocks_.release(sequence.table);
  sequence.scheduled = 0;
}

}  // namespace tinyinfer
