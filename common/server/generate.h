// Answers a chat or completions request, on its connection's thread.
#pragma once

#include "server/api/generation.h"
#include "server/engine_thread.h"
#include "server/http.h"

namespace tinyinfer::server {

HttpResponse generate(const HttpRequest& request, Endpoint endpoint, const ServedModel& model,
                      EngineThread& engine);

}  // namespace tinyinfer::server
