#include "14-speculation/given/draft_budget.h"

#include <algorithm>
#include <iterator>
#include <vector>

namespace tinyinfer {
namespace {

constexpr std::size_t kTimesKept = 5;

// In ordinary steps. What one answer gained carries it over a bad patch, and is not for a later one
// to waste. And a step during which the whole process was stopped must not end speculation for
// good.
constexpr double kMostSaved = 3;
constexpr double kMostOwed = 32;

}  // namespace

void DraftBudget::note_ordinary(int sequences, double seconds) {
  std::deque<double>& times = latest_times_[sequences];
  times.push_back(seconds);
  if (times.size() > kTimesKept) {
    times.pop_front();
  }
  const double usual = ordinary_seconds(sequences).value_or(seconds);
  pay_in(kShare * usual, usual);
}

void DraftBudget::note_speculative(int sequences, int tokens, double seconds) {
  if (const std::optional<double> usual = ordinary_seconds(sequences)) {
    const double gain = *usual * tokens / sequences - seconds;
    const double forgiven = std::clamp(-gain - *usual, 0.0, left_to_forgive_);
    left_to_forgive_ -= forgiven;
    pay_in(gain + forgiven, *usual);
  }
}

bool DraftBudget::allows(int sequences) const {
  return balance_ > 0 && ordinary_seconds(sequences).has_value();
}

// The lower median, so that one slow step changes nothing.
std::optional<double> DraftBudget::ordinary_seconds(int sequences) const {
  const auto larger = latest_times_.upper_bound(sequences);
  if (larger == latest_times_.begin()) {
    return std::nullopt;
  }
  const std::deque<double>& latest = std::prev(larger)->second;
  std::vector<double> times(latest.begin(), latest.end());
  std::ranges::sort(times);
  return times[(times.size() - 1) / 2];
}

void DraftBudget::pay_in(double seconds, double step_seconds) {
  balance_ = std::clamp(balance_ + seconds, -kMostOwed * step_seconds, kMostSaved * step_seconds);
}

}  // namespace tinyinfer
