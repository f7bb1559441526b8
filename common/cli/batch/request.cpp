#include "cli/batch/request.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/files.h"
#include "core/hash.h"
#include "core/utf8.h"

namespace tinyinfer::cli {
namespace {

using nlohmann::json;
using server::Endpoint;

// Null counts as absent: a table that is saved as JSON Lines has it in every empty cell.
bool has(const json& object, const char* key) {
  return object.contains(key) && !object[key].is_null();
}

json parse_object(const InputLine& line) {
  require(!line.too_long, "the line is longer than {} bytes", kMaxLineBytes);
  require(is_valid_utf8(line.text), "the line is not UTF-8. Save the file in that encoding");
  json object = parse_json(line.text, "the line");
  require(object.is_object(), R"(the line must be a JSON object, such as {{"prompt": "Hello"}})");
  return object;
}

std::string take_labels(json& object) {
  std::string labels;
  for (const char* key : {"custom_id", "id", "metadata"}) {
    if (object.contains(key)) {
      labels += fmt::format(R"("{}":{},)", key, object[key].dump());
      object.erase(key);
    }
  }
  return labels;
}

// OpenAI's batch files wrap each request, as {"method", "url", "body"}.
json unwrap(const json& wrapped) {
  const json& body = wrapped["body"];
  require(body.is_object(), "body must be a JSON object");
  server::Fields fields(server::Field::from(wrapped));
  fields.find("body");
  fields.allow_only("method", {R"("POST")"});
  if (const auto url = fields.find("url")) {
    const bool is_chat = url->text() == "/v1/chat/completions";
    require(is_chat || url->text() == "/v1/completions",
            "url must be /v1/chat/completions or /v1/completions");
    const char* needed = is_chat ? "messages" : "prompt";
    require(has(body, needed), "the body for {} must have {}", url->text(), needed);
  }
  fields.finish();
  return body;
}

void turn_prompt_into_message(json& body) {
  require(body["prompt"].is_string(), "with --chat, prompt must be a string");
  require(!body["prompt"].get<std::string>().empty(), "prompt is empty");
  const json message = {{"role", "user"}, {"content", body["prompt"]}};
  body["messages"] = json::array({message});
  body.erase("prompt");
}

}  // namespace

server::Generation read_line(const InputLine& line, const server::ServedModel& model,
                             const LineDefaults& defaults, std::string& labels) {
  json body = parse_object(line);
  labels = take_labels(body);
  if (has(body, "body")) {
    body = unwrap(body);
  }
  require(has(body, "prompt") != has(body, "messages"),
          "the line must have either prompt or messages");
  if (defaults.prompts_are_messages && has(body, "prompt")) {
    turn_prompt_into_message(body);
  }
  const Endpoint endpoint = has(body, "messages") ? Endpoint::chat : Endpoint::completions;

  // Each line has a seed of its own, which is the same in whichever run answers it.
  Request settings = defaults.request;
  settings.sampling.seed = mix_bits(mix_bits(settings.sampling.seed) + line.number);
  server::Generation generation =
      server::parse_generation(server::Field::from(std::move(body)), endpoint, model, settings);
  generation.stream = false;
  return generation;
}

}  // namespace tinyinfer::cli
