#include "cli/bench.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>

#include "cli/bench_report.h"
#include "cli/console.h"
#include "cli/workload.h"
#include "grammar/compiler.h"
#include "text/text_model.h"

namespace tinyinfer::cli {
namespace {

using Kind = Workload::Kind;

EngineOptions load_model(const ModelFlags& model) {
  const std::optional<ModelConfig> shape = find_shape(model);
  EngineOptions options = shape ? EngineOptions{.config = *shape}
                                : options_without_text(find_model(model, ModelFiles::all));
  // A row must be the same work on every device, so its steps are a GPU's on the emulator too.
  options.max_num_batched_tokens = kGpuStepRows;
  return options;
}

// What is not given is as in `base`.
Workload custom_workload(const BenchOptions& options, const Workload& base) {
  const Workload custom{.name = "custom",
                        .kind = options.output_tokens == 0 ? Kind::prefill : Kind::decode,
                        .batch = options.batch.value_or(base.batch),
                        .prompt_tokens = options.prompt_tokens.value_or(base.prompt_tokens),
                        .output_tokens = options.output_tokens.value_or(base.output_tokens)};
  require(custom.batch >= 1, "--batch must be 1 or more");
  require(custom.prompt_tokens >= 1, "--prompt-tokens must be 1 or more");
  require(custom.output_tokens >= 0, "--output-tokens must be 0 or more");
  return custom;
}

// The standard rows with that name. "all" gives every one that fits the context, but for those with
// a schema, which need a tokenizer and xgrammar.
std::vector<Workload> find_workloads(const std::string& name, int context, int step_rows,
                                     int draft_tokens) {
  std::vector<Workload> found;
  std::vector<std::string> names;
  for (Workload& workload : standard_workloads(step_rows)) {
    workload.draft_tokens = draft_tokens;
    names.push_back(workload.name);
    if (name == "all" && workload.has_schema) {
      continue;
    }
    if (name == "all" && context_needed(workload, step_rows) > context) {
      note("Leaving out {}: it does not fit a context of {} tokens.", workload.name, context);
    } else if (name == "all" || name == workload.name) {
      found.push_back(workload);
    }
  }
  require(!found.empty() || name == "all", "there is no row '{}'. The rows are {} and all", name,
          fmt::format("{}", fmt::join(names, ", ")));
  return found;
}

std::vector<Workload> choose_workloads(const BenchOptions& options, const EngineOptions& engine) {
  const int step_rows = engine.max_num_batched_tokens;
  const int context = engine.max_model_len > 0 ? engine.max_model_len : engine.config.max_positions;
  const int draft_tokens = engine.speculative ? engine.speculative->num_speculative_tokens : 0;
  std::vector<Workload> chosen;
  for (const std::string& name : options.rows) {
    const std::vector<Workload> found = find_workloads(name, context, step_rows, draft_tokens);
    chosen.insert(chosen.end(), found.begin(), found.end());
  }
  const Workload first = standard_workloads(step_rows).front();
  if (options.batch || options.prompt_tokens || options.output_tokens) {
    chosen.push_back(custom_workload(options, first));
  } else if (options.rows.empty()) {
    chosen.push_back(first);
  }
  require(!chosen.empty(), "no row fits a context of {} tokens", context);

  for (Workload& workload : chosen) {
    workload.draft_tokens = draft_tokens;
    workload.sampling.temperature = options.temperature.value_or(workload.sampling.temperature);
    workload.sampling.top_p = options.top_p.value_or(workload.sampling.top_p);
    validate(workload.sampling);
    const int most_sequences = std::min(options.engine.max_num_seqs.value_or(step_rows), step_rows);
    require(workload.kind != Kind::decode || workload.batch <= most_sequences,
            "{} needs --max-num-seqs and --max-num-batched-tokens of {} or more", workload.name,
            workload.batch);
    const std::int64_t needed = context_needed(workload, step_rows);
    require(needed <= context, "{} needs a context of {} tokens, and there are only {}",
            workload.name, needed, context);
  }
  return chosen;
}

// What a mask costs depends on the vocabulary, so these rows take a real one.
void compile_schemas(std::vector<Workload>& workloads, const BenchOptions& options,
                     EngineOptions& engine) {
  const auto first = std::ranges::find_if(workloads, &Workload::has_schema);
  if (first == workloads.end()) {
    return;
  }
  require(!find_shape(options.model),
          "{} needs a tokenizer, and a shape has none. Give --model a checkpoint, or a folder with "
          "its config and tokenizer and add --load-format dummy",
          first->name);
  require(!engine.speculative || !engine.speculative->synthetic_acceptance_length,
          "{} cannot have a synthetic acceptance length, whose tokens would break the schema",
          first->name);

  const TextModel text = TextModel::load(find_model(options.model, ModelFiles::all));
  engine.config.eos_ids = text.config.eos_ids;
  const auto constraint = grammar::make_compiler(grammar::vocabulary_of(text.engine_options()))
                              ->compile({.schema = std::string(kBenchSchema)});
  for (Workload& workload : workloads) {
    workload.constraint = workload.has_schema ? constraint : nullptr;
  }
}

// One engine, just big enough for all the rows, unless flags say otherwise.
EngineOptions sized_for(const std::vector<Workload>& workloads, EngineOptions engine,
                        const EngineFlags& flags) {
  int batch = 1;
  std::int64_t context = 0;
  for (const Workload& workload : workloads) {
    batch = std::max(batch, workload.batch);
    context = std::max(context, context_needed(workload, engine.max_num_batched_tokens));
  }
  engine.max_num_seqs = flags.max_num_seqs.value_or(batch);
  if (engine.max_model_len == 0) {
    engine.max_model_len = static_cast<int>(context);
  }
  engine.enable_prefix_caching = false;
  return engine;
}

BenchRow run_row(Engine& engine, const Workload& workload, const EngineOptions& options,
                 int repeats) {
  const auto run_once = [&] {
    return measure(engine, workload, options.config.vocab, options.max_num_batched_tokens);
  };
  run_once();  // the warm-up, in which kernels are loaded and clocks rise
  BenchRow result{.workload = workload};
  for (int i = 0; i < repeats; ++i) {
    result.runs.push_back(run_once());
  }
  return result;
}

}  // namespace

void bench(const BenchOptions& options, const Chapters& chapters) {
  require(options.repeats >= 1, "--repeats must be 1 or more, not {}", options.repeats);
  EngineOptions model = with_flags(load_model(options.model), options.engine, EngineUse::benchmark);
  std::vector<Workload> workloads = choose_workloads(options, model);
  compile_schemas(workloads, options, model);
  const Ceilings ceilings = chapters.measure_ceilings();  // while the memory is still free
  const auto engine = start_engine(chapters, sized_for(workloads, model, options.engine));
  note("Each row runs {} times, of which the first is a warm-up.", options.repeats + 1LL);

  BenchReport report{.model = options.model.name,
                     .config = model.config,
                     .random_weights = !model.weights,
                     .engine = engine->info(),
                     .ceilings = ceilings};
  if (model.speculative) {
    report.speculation = describe_speculation(chapters, model);
    report.synthetic = model.speculative->synthetic_acceptance_length.has_value();
  }
  if (!options.json) {
    print_result(table_heading(report));
  }
  for (const Workload& workload : workloads) {
    report.rows.push_back(run_row(*engine, workload, model, options.repeats));
    if (!options.json) {
      print_result(table_line(report, report.rows.back()));
    }
  }
  if (options.json) {
    print_result(as_json(report));
  }
}

}  // namespace tinyinfer::cli
