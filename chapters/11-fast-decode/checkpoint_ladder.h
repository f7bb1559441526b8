// Times several ways to run the same step, and shows them as a table and as a picture.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "demo/measure.h"
#include "demo/svg.h"
#include "demo/table.h"
#include "gpu/stream.h"

namespace tinyinfer {

// A step can be run again and again, since it stores the same key and value in the same slot.
class Ladder {
 public:
  using Work = std::function<void()>;

  // `limit` is the least time that the step can take, in seconds.
  Ladder(const Stream& stream, const DeviceArray<float>& logits, double limit)
      : stream_(stream), logits_(logits), limit_(limit) {}

  void add(const std::string& name, const Work& work, Timing timing);
  void add_as_graph(const std::string& name, const Work& work, Timing timing);

  void print() const { table_.print(); }
  [[nodiscard]] Svg draw(const std::string& title) const;

 private:
  struct Rung {
    std::string name;
    double seconds;
  };

  [[nodiscard]] double seconds_to_queue(const Work& work, int samples) const;

  const Stream& stream_;
  const DeviceArray<float>& logits_;
  double limit_;
  Table table_{{"decode step", "to queue", "to run", "gain", "of the limit", "logits differ"}};
  std::vector<float> first_logits_;
  std::vector<Rung> rungs_;
};

}  // namespace tinyinfer
