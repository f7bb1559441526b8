// Keeps speculation from costing much, whatever the device, the batch and the text.
//
// It is an account of time. Each ordinary step pays in a small share of its own. Each step that is
// due to speculation pays in what its tokens would have taken one by one, less what it did take.
// The engine drafts only while the balance is above zero. So a run is slower than without
// speculation by at most that share, and the loss of its last attempt. A new engine may lose
// kWarmUpSeconds on top of that, once.
#pragma once

#include <deque>
#include <map>
#include <optional>

namespace tinyinfer {

class DraftBudget {
 public:
  static constexpr double kShare = 0.03;

  // The first use of a kernel or a graph takes many times longer than any later one, and a draft
  // model meets a new one for each new length of prompt. That would put the account deep in debt
  // for a cost that never returns. So a step is charged one ordinary step at most, until this much
  // has been forgiven in all.
  static constexpr double kWarmUpSeconds = 1;

  // An ordinary step, of a loop that was running ahead, gave a token to each of `sequences`.
  void note_ordinary(int sequences, double seconds);

  // A step that checked drafts, or that stopped or started the loop's pipeline for that.
  void note_speculative(int sequences, int tokens, double seconds);

  [[nodiscard]] bool allows(int sequences) const;

 private:
  // What an ordinary step takes. A smaller batch's time may stand in, since that errs against
  // drafts.
  [[nodiscard]] std::optional<double> ordinary_seconds(int sequences) const;
  void pay_in(double seconds, double step_seconds);

  std::map<int, std::deque<double>> latest_times_;  // by the batch's size
  double balance_ = 0;
  double left_to_forgive_ = kWarmUpSeconds;
};

}  // namespace tinyinfer
