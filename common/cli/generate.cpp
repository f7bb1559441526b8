#include "cli/generate.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "core/files.h"
#include "grammar/compiler.h"
#include "text/text_model.h"

namespace tinyinfer::cli {
namespace {

namespace fs = std::filesystem;

std::vector<TokenId> parse_ids(std::string_view list) {
  std::vector<TokenId> ids;
  for (std::size_t begin = 0; begin <= list.size();) {
    const std::size_t end = std::min(list.find(',', begin), list.size());
    std::string_view item = list.substr(begin, end - begin);
    item.remove_prefix(std::min(item.find_first_not_of(' '), item.size()));
    TokenId id = 0;
    const auto [stop, error] = std::from_chars(item.data(), item.data() + item.size(), id);
    require(error == std::errc() && stop == item.data() + item.size(),
            "--prompt-ids takes ids such as 1,2,3, and '{}' is not an id", item);
    ids.push_back(id);
    begin = end + 1;
  }
  return ids;
}

// A prompt of ids can do without a tokenizer, unless the answer's text has to be looked at.
std::optional<TextModel> load_text_model(const fs::path& folder, const GenerateOptions& options) {
  if (options.prompt || !options.answer.stop.empty() || options.json_schema) {
    return TextModel::load(folder, options.model.chat_template);
  }
  if (!fs::exists(folder / "tokenizer.json")) {
    return std::nullopt;
  }
  try {
    return TextModel::load(folder);
  } catch (const Error& error) {
    note("The answer will be ids with no text: {}", error.what());
    return std::nullopt;
  }
}

std::vector<TokenId> encode_prompt(const TextModel& model, const GenerateOptions& options) {
  const int context = model.config.max_positions;
  if (options.raw) {
    return model.tokenizer.encode_with_special_tokens(*options.prompt, context);
  }
  require(model.chat_template.has_value(), "{}. Add --raw to continue the text",
          model.why_no_template());
  nlohmann::ordered_json variables = {{"add_generation_prompt", true}};
  if (options.json_schema) {
    variables["enable_thinking"] = false;  // the JSON is all that is printed
  }
  if (options.system) {
    variables["messages"].push_back({{"role", "system"}, {"content", *options.system}});
  }
  variables["messages"].push_back({{"role", "user"}, {"content", *options.prompt}});
  return model.tokenizer.encode(model.chat_template->render_variables(variables), context);
}

std::shared_ptr<const Constraint> compile_schema(const std::string& file,
                                                 const EngineOptions& model) {
  const std::string schema = read_text_file(file);
  parse_json(schema, file);  // for a message with the file's name, and the line
  try {
    return grammar::make_compiler(grammar::vocabulary_of(model))->compile({.schema = schema});
  } catch (const grammar::SchemaError& error) {
    fail("{} is refused: {}", file, error.what());
  }
}

// The engine checks this too, but only once the weights are loaded.
void require_room(const Request& request, const ModelConfig& config, const EngineFlags& flags) {
  const auto tokens = std::ssize(request.prompt);
  const int limit = flags.max_model_len.value_or(0);
  require(
      tokens < config.max_positions,
      "a prompt of {} tokens leaves no room for an answer in the model's context of {}; shorten it",
      tokens, config.max_positions);
  require(limit <= 0 || tokens < limit,
          "a prompt of {} tokens leaves no room for an answer in a context of {}; shorten it, or "
          "raise --max-model-len",
          tokens, limit);
}

EngineOptions engine_for(const Request& request, EngineOptions options, const EngineFlags& flags) {
  options.max_num_seqs = 1;
  options = with_flags(std::move(options), flags);
  if (options.max_model_len == 0) {
    // A KV cache for the model's whole context can take gigabytes that this request cannot use.
    const std::int64_t longest = std::ssize(request.prompt) + request.max_tokens;
    options.config.max_positions = std::min<std::int64_t>(options.config.max_positions, longest);
  }
  return options;
}

Answer print_json(Engine& engine, const Request& request) {
  Answer answer = run_request(engine, request, [](const Output&) {});
  const nlohmann::ordered_json object = {
      {"prompt_ids", request.prompt},
      {"output_ids", answer.ids},
      {"logprobs", answer.logprobs},
      {"text", answer.text},
      {"finish_reason", answer.finish == FinishReason::stop ? "stop" : "length"}};
  print_result(object.dump() + "\n");
  return answer;
}

Answer print_stream(Engine& engine, const Request& request, bool as_text) {
  Answer answer = run_request(engine, request, [&](const Output& output) {
    print_result(as_text ? output.text
                         : fmt::format("{}{}", output.token, output.finish ? "" : ","));
  });
  print_result("\n");
  return answer;
}

}  // namespace

void generate(const GenerateOptions& options, const Chapters& chapters) {
  require(options.prompt || options.prompt_ids, "generate needs --prompt or --prompt-ids");
  require(
      !options.json_schema || (options.answer.stop.empty() && !options.answer.ignore_eos),
      "--json-schema cannot go with --stop or --ignore-eos: the answer ends where its JSON does");
  const fs::path folder = find_model(options.model, ModelFiles::all);
  EngineOptions engine_options = options_without_text(folder);
  const std::optional<TextModel> model = load_text_model(folder, options);
  if (model) {
    engine_options = model->engine_options();
  }

  Request request = make_request(options.answer, engine_options.config);
  request.prompt = options.prompt ? encode_prompt(*model, options) : parse_ids(*options.prompt_ids);
  request.logprobs = options.json;
  require(!request.prompt.empty(), "the prompt is empty");
  if (options.json_schema) {
    request.constraint = compile_schema(*options.json_schema, engine_options);
  }
  validate(request, engine_options.config);
  require_room(request, engine_options.config, options.engine);

  const auto engine =
      start_engine(chapters, engine_for(request, std::move(engine_options), options.engine));
  const Answer answer = options.json ? print_json(*engine, request)
                                     : print_stream(*engine, request, model.has_value());
  report(answer, request);
}

}  // namespace tinyinfer::cli
