// Two things about connections that cpp-httplib does not do for us.
#pragma once

#include <functional>
#include <future>
#include <list>
#include <string>

namespace tinyinfer::server {

// A thread for each connection, so that a slow client holds up nobody else.
class ConnectionThreads {
 public:
  explicit ConnectionThreads(int most) : most_(most) {}

  // If there are `most` threads already, or the system has none to give, it waits for one to end.
  void start(const std::function<void()>& serve_connection);
  void join() { threads_.clear(); }

 private:
  int most_;
  std::list<std::future<void>> threads_;  // each waits for its thread when it is destroyed
};

// Gives a function that tells whether the client at that address has closed its connection. Old
// versions of the library neither tell us that nor show us the socket, so this looks for it,
// among the FD_SETSIZE that those versions can use.
std::function<bool()> watch_peer(std::string address, int port);

}  // namespace tinyinfer::server
