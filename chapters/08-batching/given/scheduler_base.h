// The bookkeeping that both schedulers need. Derive from it and write schedule(), or design your
// own.
#pragma once

#include <deque>
#include <vector>

#include "07-kv-cache/given/block_manager.h"
#include "08-batching/scheduler.h"
#include "08-batching/sequence.h"

namespace tinyinfer {

class SchedulerBase : public Scheduler {
 public:
  explicit SchedulerBase(SchedulerLimits limits);

  // If you override cancel() or record(), call these versions from yours. They put a job that was
  // held back by Job::twin_of (plan.h) into waiting_ when its turn comes.
  void add(Job job) override;
  void cancel(RequestId id) override;
  std::optional<FinishReason> record(RequestId id, TokenId token) override;
  int make_room_for_drafts(Chunk& chunk, int drafts) override;
  void accept_draft(RequestId id) override;
  [[nodiscard]] EngineSnapshot snapshot() const override;
  [[nodiscard]] QueueView queue() const override;
  [[nodiscard]] PoolView pool() const override;

 protected:
  // Whether fewer than max_sequences are running, so that another may start.
  [[nodiscard]] bool has_free_slot() const;

  // Moves the front of waiting_ to the back of running_.
  Sequence& start_next();

  // Adds the sequence's full blocks to the prefix cache, releases all of its blocks, and sets
  // `scheduled` to zero. To go on, the sequence must be scheduled again from its first token.
  void release(Sequence& sequence);

  SchedulerLimits limits_;
  BlockManager blocks_;
  std::deque<Sequence> waiting_;  // the next to start is at the front; none holds a block
  std::deque<Sequence> running_;  // the oldest is at the front
  std::int64_t preemptions_ = 0;
  std::int64_t reused_tokens_ = 0;

 private:
  // A job with the same prompt as the job `first`. It joins waiting_ only once `first` has its
  // first output token. If `first` is cancelled before that, its oldest twin takes its place.
  struct Twin {
    RequestId first;
    Sequence sequence;
  };

  Sequence& find_running(RequestId id);
  void queue_twins_of(RequestId first);

  std::vector<Twin> twins_;
};

}  // namespace tinyinfer
