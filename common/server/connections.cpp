#include "server/connections.h"

#include <netdb.h>
#include <poll.h>
#include <sys/select.h>
#include <sys/socket.h>

#include <array>
#include <optional>
#include <system_error>
#include <thread>

namespace tinyinfer::server {
namespace {

using namespace std::chrono_literals;

bool is_connected_to(int socket, const std::string& address, const std::string& port) {
  sockaddr_storage storage{};
  auto* peer = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof(storage);
  std::array<char, NI_MAXHOST> peer_address;
  std::array<char, NI_MAXSERV> peer_port;
  return getpeername(socket, peer, &size) == 0 &&
         getnameinfo(peer, size, peer_address.data(), peer_address.size(), peer_port.data(),
                     peer_port.size(), NI_NUMERICHOST | NI_NUMERICSERV) == 0 &&
         address == peer_address.data() && port == peer_port.data();
}

// A connection that has been reset has no peer any more, and so is not found.
std::optional<int> find_socket(const std::string& address, const std::string& port) {
  for (int socket = 0; socket < FD_SETSIZE; ++socket) {
    if (is_connected_to(socket, address, port)) {
      return socket;
    }
  }
  return std::nullopt;
}

bool has_hung_up(int socket) {
  pollfd watched{.fd = socket, .events = POLLRDHUP};
  return poll(&watched, 1, 0) > 0;
}

}  // namespace

void ConnectionThreads::start(const std::function<void()>& serve_connection) {
  while (true) {
    threads_.remove_if([](const std::future<void>& thread) {
      return thread.wait_for(0s) == std::future_status::ready;
    });
    try {
      if (std::ssize(threads_) < most_) {
        threads_.push_back(std::async(std::launch::async, serve_connection));
        return;
      }
    } catch (const std::system_error&) {
      if (threads_.empty()) {
        throw;
      }
    }
    std::this_thread::sleep_for(1ms);
  }
}

std::function<bool()> watch_peer(std::string address, int port) {
  return [address = std::move(address), port, socket = std::optional<int>()]() mutable {
    if (!socket) {
      socket = find_socket(address, std::to_string(port));
    }
    return !socket || has_hung_up(*socket);
  };
}

}  // namespace tinyinfer::server
