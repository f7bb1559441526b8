// The whole command line, on an engine that computes nothing but keeps about the pace of Llama 3.2
// 1B on an H100. It counts up from the prompt's last id, until max_tokens. Its prefix cache holds
// only the prompt that was submitted last.
//
// A test steers it with files in the folder that FAKE_ENGINE_SWITCHES names. While `pause` is there
// a step does nothing, and once `fault` is there a step throws, as it does after a fault on a GPU.
#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <thread>
#include <utility>

#include "cli/cli.h"
#include "core/error.h"

namespace tinyinfer {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kStepTime = 910us;
constexpr auto kTimePerSequence = 14us;
constexpr auto kTimePerPromptToken = 3600ns;

bool is_switched_on(const char* name) {
  const char* folder = std::getenv("FAKE_ENGINE_SWITCHES");
  return folder != nullptr && std::filesystem::exists(std::filesystem::path(folder) / name);
}

class FakeEngine : public Engine {
 public:
  explicit FakeEngine(EngineOptions options)
      : options_(std::move(options)),
        info_{.device = "a fake",
              .kernels = "none",
              .max_model_len = options_.max_model_len > 0 ? options_.max_model_len
                                                          : options_.config.max_positions,
              .total_blocks = options_.max_num_seqs,  // one for each sequence
              .max_num_seqs = options_.max_num_seqs} {}

  RequestId submit(Request request) override {
    validate(request, options_.config);
    if (!busy()) {
      step_ends_ = Clock::now();
    }
    const bool is_cached = request.prompt == std::exchange(last_prompt_, request.prompt);
    const int cached_tokens = is_cached ? static_cast<int>(request.prompt.size()) - 1 : 0;
    sequences_[next_id_] = {.request = std::move(request), .cached_tokens = cached_tokens};
    return next_id_++;
  }

  void cancel(RequestId request) override { sequences_.erase(request); }

  std::vector<Output> step() override {
    require(!is_switched_on("fault"), "an illegal memory access was encountered");
    batch_.clear();
    std::vector<Output> outputs;
    Clock::duration time = kStepTime;
    if (!is_switched_on("pause")) {
      time += run_batch(outputs);
    }
    // A GPU has one step queued, so it stands idle only if the host is later than that.
    step_ends_ = std::max(step_ends_ + time, Clock::now());
    std::this_thread::sleep_until(step_ends_);
    return outputs;
  }

  [[nodiscard]] EngineSnapshot snapshot() const override {
    const int all = static_cast<int>(sequences_.size());
    const int running = std::min(all, options_.max_num_seqs);
    return {.waiting = all - running, .running = running, .used_blocks = running};
  }

  [[nodiscard]] bool busy() const override { return !sequences_.empty(); }
  [[nodiscard]] const EngineInfo& info() const override { return info_; }
  [[nodiscard]] const std::vector<ChunkView>& last_batch() const override { return batch_; }
  [[nodiscard]] QueueView queue() const override { return {}; }
  [[nodiscard]] PoolView pool() const override { return {}; }

 private:
  struct Sequence {
    Request request;
    int cached_tokens = 0;
    int answered = 0;
  };

  // Gives the time that a GPU would need for it.
  Clock::duration run_batch(std::vector<Output>& outputs) {
    int rows = 0;
    for (auto& [id, sequence] : sequences_) {
      if (std::ssize(batch_) == options_.max_num_seqs || rows >= kGpuStepRows) {
        break;
      }
      const bool first = sequence.answered == 0;
      const int own_rows = first ? static_cast<int>(sequence.request.prompt.size()) : 1;
      batch_.push_back({.request = id, .rows = own_rows, .decode = !first, .first = first});
      rows += own_rows;
      outputs.push_back(next_output(id, sequence));
    }
    for (const Output& output : outputs) {
      if (output.finish) {
        cancel(output.request);
      }
    }
    return kTimePerSequence * batch_.size() + kTimePerPromptToken * (rows - batch_.size());
  }

  Output next_output(RequestId id, Sequence& sequence) const {
    const Request& request = sequence.request;
    ++sequence.answered;
    const TokenId token = (request.prompt.back() + sequence.answered) % options_.config.vocab;
    Output output{
        .request = id, .token = token, .logprob = 0, .cached_tokens = sequence.cached_tokens};
    if (token < std::ssize(options_.token_bytes)) {
      output.text = options_.token_bytes[token];
    }
    for (TokenId other = 0; other < request.top_logprobs; ++other) {
      output.top_logprobs.push_back({.token = other, .logprob = -100});
    }
    if (sequence.answered >= request.max_tokens) {
      output.finish = FinishReason::length;
    }
    return output;
  }

  EngineOptions options_;
  EngineInfo info_;
  std::map<RequestId, Sequence> sequences_;  // the oldest first
  std::vector<ChunkView> batch_;
  std::vector<TokenId> last_prompt_;
  RequestId next_id_ = 0;
  Clock::time_point step_ends_;
};

std::unique_ptr<Engine> make_fake_engine(EngineOptions options) {
  return std::make_unique<FakeEngine>(std::move(options));
}

Ceilings ceilings_of_an_h100() {
  return {.bytes_per_second = 3.17e12, .operations_per_second = 798e12};
}

// As in the program of a student who has not begun chapter 15.
api::ServingChapter unwritten_chapter() {
  return {[](const AnswerFormat&) -> std::unique_ptr<AnswerParser> { TODO("parse an answer"); },
          [](auto...) -> std::shared_ptr<const Constraint> { TODO("build a trie"); }};
}

Storage storage_by_config(const EngineOptions& options) {
  return choose_storage(options.config, options.quantization);
}

}  // namespace
}  // namespace tinyinfer

int main(int argc, char** argv) {
  return tinyinfer::run_cli(argc, argv,
                            {.make_engine = tinyinfer::make_fake_engine,
                             .storage_for = tinyinfer::storage_by_config,
                             .measure_ceilings = tinyinfer::ceilings_of_an_h100,
                             .serving = tinyinfer::unwritten_chapter()});
}
