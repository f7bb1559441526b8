// Carries the engine's tokens to the threads that wait for them. Waking a thread is a system call,
// and a step has hundreds to wake. So the engine's thread wakes only this one, and steps on.
#pragma once

#include <memory>
#include <thread>
#include <vector>

#include "server/inbox.h"
#include "server/job.h"
#include "server/metrics.h"

namespace tinyinfer::server {

// Where the outputs of one of the engine's requests go.
struct Recipient {
  std::shared_ptr<Inbox<News>> inbox;
  int choice = 0;
  RequestRecord record;  // once the request has its first news, only the courier touches this
};

struct Delivery {
  std::shared_ptr<Recipient> recipient;
  News news;
};

// What came of one turn of the engine's loop.
struct Round {
  std::vector<Delivery> deliveries;
  int cancelled = 0;  // requests
  EngineSnapshot snapshot;
  Clock::time_point time;
  bool is_last = false;  // it ends the courier's thread
};

class Courier {
 public:
  explicit Courier(Metrics& metrics);
  ~Courier();

  void send(Round round) { rounds_.give(std::move(round)); }

 private:
  void run();
  void put_in_inboxes(Round& round);

  Metrics& metrics_;
  Inbox<Round> rounds_;
  std::thread thread_;
};

}  // namespace tinyinfer::server
