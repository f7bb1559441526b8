// The page at /, the files that it loads, and /live, which it draws.
#pragma once

#include <vector>

#include "server/live/live_view.h"
#include "server/routes.h"

namespace tinyinfer::server {

// The arguments must outlive the routes.
void add_page_routes(std::vector<Route>& routes, LiveView& view, EngineThread& engine);

}  // namespace tinyinfer::server
