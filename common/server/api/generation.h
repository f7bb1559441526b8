// Reads the body of a chat or completions request into requests for the engine.
#pragma once

#include <vector>

#include "core/engine.h"
#include "server/api/fields.h"
#include "server/api/served_model.h"

namespace tinyinfer::server {

enum class Endpoint { chat, completions };

struct Generation {
  Endpoint endpoint = Endpoint::completions;
  // One for each choice of the reply: those of the first prompt, then those of the second.
  std::vector<Request> requests;
  int choices_per_prompt = 1;
  bool echo = false;  // each choice starts with its prompt
  bool stream = false;
  bool include_usage = false;  // in a stream. A whole reply always has it
};

// A setting that the body leaves out is as in `defaults`, whose max_tokens is cut to fit the
// context. Throws an ApiError for whatever cannot be served exactly as it was asked for.
Generation parse_generation(const Field& body, Endpoint endpoint, const ServedModel& model,
                            const Request& defaults);

}  // namespace tinyinfer::server
