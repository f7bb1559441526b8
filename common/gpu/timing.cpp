#include "gpu/timing.h"

#include <algorithm>
#include <vector>

#include "gpu/check.h"

namespace tinyinfer {
namespace {

// An event that notes when the device reached it.
class Timestamp {
 public:
  Timestamp() { check(cudaEventCreate(&event_), "creating an event"); }
  ~Timestamp() { cudaEventDestroy(event_); }
  Timestamp(const Timestamp&) = delete;
  Timestamp& operator=(const Timestamp&) = delete;

  void record(cudaStream_t stream) { check(cudaEventRecord(event_, stream), "recording an event"); }

  [[nodiscard]] double seconds_since(const Timestamp& start) const {
    float milliseconds = 0;
    check(cudaEventSynchronize(event_), "running on the device");
    check(cudaEventElapsedTime(&milliseconds, start.event_, event_), "reading the timer");
    return milliseconds / 1e3;
  }

 private:
  cudaEvent_t event_ = nullptr;
};

}  // namespace

double median_seconds(cudaStream_t stream, const std::function<void()>& work, Timing timing) {
  require(timing.samples > 0 && timing.calls_per_sample > 0, "there is nothing to time");
  if (timing.warm_up) {
    work();
  }
  Timestamp start;
  Timestamp stop;
  std::vector<double> seconds(timing.samples);
  for (double& sample : seconds) {
    start.record(stream);
    for (int call = 0; call < timing.calls_per_sample; ++call) {
      work();
    }
    stop.record(stream);
    sample = stop.seconds_since(start) / timing.calls_per_sample;
  }
  std::ranges::sort(seconds);
  return seconds[seconds.size() / 2];
}

}  // namespace tinyinfer
