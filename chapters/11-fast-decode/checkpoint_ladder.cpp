#include "11-fast-decode/checkpoint_ladder.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "11-fast-decode/graphs.h"

namespace tinyinfer {
namespace {

// The root mean square of the differences, as a share of that of `expected`.
double relative_difference(const std::vector<float>& actual, const std::vector<float>& expected) {
  double differences = 0;
  double squares = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    differences += std::pow(actual[i] - expected[i], 2);
    squares += std::pow(expected[i], 2);
  }
  return std::sqrt(differences / squares);
}

}  // namespace

void Ladder::add(const std::string& name, const Work& work, Timing timing) {
  // Or a step that wrote nothing would show the one before's logits.
  check(cudaMemsetAsync(logits_.data(), 0, logits_.bytes(), stream_.get()), "clearing logits");
  work();
  const std::vector<float> logits = logits_.download();
  if (first_logits_.empty()) {
    first_logits_ = logits;
  }

  const double host_seconds = seconds_to_queue(work, timing.samples);
  const double seconds = median_seconds(stream_.get(), work, timing);
  table_.add({name, format_seconds(host_seconds), format_seconds(seconds),
              rungs_.empty() ? "" : fmt::format("{:#.3g}x", rungs_.back().seconds / seconds),
              fmt::format("{:.2f}%", 100 * limit_ / seconds),
              fmt::format("{:.1f}%", 100 * relative_difference(logits, first_logits_))});
  rungs_.push_back({name, seconds});
}

void Ladder::add_as_graph(const std::string& name, const Work& work, Timing timing) {
  const auto graph = capture_graph(stream_.get(), work);
  const auto replay = [&] { graph->replay(stream_.get()); };
  add(name, replay, timing);
}

// For once, the host's clock is the right one.
double Ladder::seconds_to_queue(const Work& work, int samples) const {
  std::vector<double> seconds(samples);
  for (double& sample : seconds) {
    const auto start = std::chrono::steady_clock::now();
    work();
    sample = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    stream_.wait();
  }
  std::ranges::sort(seconds);
  return seconds[seconds.size() / 2];
}

// A bar for each rung's tokens a second, and a last one for the limit's.
Svg Ladder::draw(const std::string& title) const {
  constexpr double kLeft = 190;
  constexpr double kTop = 48;
  constexpr double kLongestBar = 400;
  constexpr double kPitch = 30;
  std::vector<Rung> bars = rungs_;
  bars.push_back({"the limit", limit_});
  const double fastest = std::ranges::min(bars, {}, &Rung::seconds).seconds;

  Svg picture(kLeft + kLongestBar + 130, kTop + kPitch * static_cast<double>(bars.size()) + 10);
  picture.text({16, 28}, title, {.bold = true});
  double y = kTop;
  for (const Rung& bar : bars) {
    const double length = kLongestBar * fastest / bar.seconds;
    picture.text({kLeft - 10, y + 16}, bar.name, {.anchor = Anchor::end});
    picture.rect({kLeft, y, length, 22}, &bar == &bars.back() ? kFaint : palette(0));
    picture.text({kLeft + length + 8, y + 16}, fmt::format("{:.0f} tokens/s", 1 / bar.seconds));
    y += kPitch;
  }
  return picture;
}

}  // namespace tinyinfer
