#include "08-batching/given/scheduler_base.h"

#include <algorithm>
#include <iterator>

#include "core/error.h"

namespace tinyinfer {
namespace {

SchedulerLimits checked(SchedulerLimits limits) {
  require(limits.max_sequences > 0 && limits.max_rows > 0 && limits.blocks > 0,
          "a scheduler needs one sequence, one row and one block at least");
  // No sequence may be longer than the pool, so that every job that add() accepts can finish if it
  // has the pool to itself.
  const std::int64_t pool_tokens = std::int64_t{limits.blocks} * kBlockTokens;
  limits.max_length = static_cast<int>(std::min<std::int64_t>(limits.max_length, pool_tokens));
  return limits;
}

RequestView view_of(const Sequence& sequence) {
  return {.request = sequence.id,
          .tokens = sequence.length(),
          .computed = sequence.scheduled,
          .blocks = static_cast<int>(sequence.table.blocks.size())};
}

}  // namespace

SchedulerBase::SchedulerBase(SchedulerLimits limits)
    : limits_(checked(limits)), blocks_(limits.blocks, limits.prefix_caching) {}

void SchedulerBase::add(Job job) {
  const bool may_reuse = job.may_reuse_prefix;
  const std::optional<RequestId> first = job.twin_of;
  Sequence sequence = start_sequence(std::move(job), limits_.max_length);
  sequence.table.may_reuse = may_reuse;
  if (first) {
    twins_.push_back({*first, std::move(sequence)});
  } else {
    waiting_.push_back(std::move(sequence));
  }
}

void SchedulerBase::cancel(RequestId id) {
  std::erase_if(twins_, [id](const Twin& twin) { return twin.sequence.id == id; });
  // The others can still share one prefill, if one twin takes this job's place.
  if (const auto heir = std::ranges::find(twins_, id, &Twin::first); heir != twins_.end()) {
    for (Twin& other : std::ranges::subrange(heir + 1, twins_.end())) {
      other.first = other.first == id ? heir->sequence.id : other.first;
    }
    queue_twins_of(id);
  }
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
  queue_twins_of(id);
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

// The first draft is stored at the pending token's position. Each draft samples one more token, so
// the sequence's limit also bounds the number of drafts.
int SchedulerBase::make_room_for_drafts(Chunk& chunk, int drafts) {
  Sequence& sequence = find_running(chunk.request);
  drafts = std::min(drafts, sequence.limit - sequence.length());
  while (drafts > 0 && !blocks_.grow(sequence.table, sequence.scheduled + drafts)) {
    --drafts;
  }
  chunk.blocks = sequence.table.blocks;
  return drafts;
}

void SchedulerBase::accept_draft(RequestId id) {
  take_chunk(find_running(id), 1);
}

EngineSnapshot SchedulerBase::snapshot() const {
  return {.waiting = static_cast<int>(waiting_.size() + twins_.size()),
          .running = static_cast<int>(running_.size()),
          .used_blocks = blocks_.used_blocks(),
          .preemptions = preemptions_,
          .reused_tokens = reused_tokens_};
}

QueueView SchedulerBase::queue() const {
  QueueView queue;
  std::ranges::transform(running_, std::back_inserter(queue.running), view_of);
  std::ranges::transform(waiting_, std::back_inserter(queue.waiting), view_of);
  std::ranges::transform(twins_, std::back_inserter(queue.waiting), view_of, &Twin::sequence);
  return queue;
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
  sequence.table.may_reuse = true;  // so that a preempted job can find its own blocks again
}

Sequence& SchedulerBase::find_running(RequestId id) {
  const auto sequence = std::ranges::find(running_, id, &Sequence::id);
  require(sequence != running_.end(), "request {} is not running: it has ended, or never began",
          id);
  return *sequence;
}

// Ids grow with time, so each twin is put ahead of the waiting jobs that arrived after it.
void SchedulerBase::queue_twins_of(RequestId first) {
  for (Twin& twin : twins_) {
    if (twin.first == first) {
      const auto is_younger = [&](const Sequence& other) { return other.id > twin.sequence.id; };
      waiting_.insert(std::ranges::find_if(waiting_, is_younger), std::move(twin.sequence));
    }
  }
  std::erase_if(twins_, [first](const Twin& twin) { return twin.first == first; });
}

}  // namespace tinyinfer
