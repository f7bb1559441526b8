// Who may use the server.
#pragma once

#include <string>
#include <string_view>

#include "server/http.h"

namespace tinyinfer::server {

// Whether a host's name or address, with or without a port, can only mean this machine.
bool is_loopback(std::string_view host);

struct Access {
  std::string api_key;      // empty if there is none
  bool on_loopback = true;  // only programs on this machine can connect

  // Throws an ApiError unless the request has the key. With no key set, anyone may ask but a page
  // of another site, which the user's own browser would otherwise let in.
  void check(const HttpRequest& request) const;
};

}  // namespace tinyinfer::server
