#include "server/courier.h"

namespace tinyinfer::server {

Courier::Courier(Metrics& metrics) : metrics_(metrics), thread_([this] { run(); }) {}

Courier::~Courier() {
  send({.is_last = true});
  thread_.join();
}

// If the engine is ahead, several rounds are here at once. A connection is then woken once for all
// its tokens, and sends them in one write. So the further behind we are, the less a token costs.
void Courier::run() {
  bool ended = false;
  while (!ended) {
    std::vector<Round> rounds = rounds_.take(std::chrono::hours(1));
    for (Round& round : rounds) {
      put_in_inboxes(round);
      ended = round.is_last;
    }
    for (const Round& round : rounds) {
      for (const Delivery& delivery : round.deliveries) {
        delivery.recipient->inbox->wake();  // no system call unless its thread is asleep
      }
    }
  }
}

// Counting comes first, so that a client who has its answer also finds it in the metrics.
void Courier::put_in_inboxes(Round& round) {
  metrics_.record_engine(round.snapshot, round.cancelled);
  for (auto& [recipient, news] : round.deliveries) {
    if (Output* output = std::get_if<Output>(&news)) {
      metrics_.record_output(*output, round.time, recipient->record);
      output->request = recipient->choice;
    }
    recipient->inbox->put(std::move(news));
  }
}

}  // namespace tinyinfer::server
