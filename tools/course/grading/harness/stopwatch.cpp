#include "stopwatch.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "gpu/device.h"
#include "gpu/stream.h"
#include "support/random.h"
#include "witness.h"

namespace tinyinfer::test {
namespace {

constexpr int kSampledElements = 1024;
constexpr Timing kTiming{.samples = 9, .calls_per_sample = 3};

}  // namespace

int sized(int on_gpu, int on_emulator) {
  return current_device().emulated ? on_emulator : on_gpu;
}

DeviceArray<float> random_logits(int rows, int cols) {
  DeviceArray<float> logits(rows, cols);
  Random random;
  std::vector<float> host(logits.size());
  std::ranges::generate(host, [&] { return static_cast<float>(random.uniform(-10, 10)); });
  check(cudaMemcpy(logits.data(), host.data(), logits.bytes(), cudaMemcpyHostToDevice),
        "uploading");
  return logits;
}

void testify_time(const Work& work) {
  check(cudaDeviceSynchronize(), "making the inputs");
  const Stream stream;
  const auto call = [&] { work(stream.get()); };
  testify(fmt::format("seconds {}", median_seconds(stream.get(), call, kTiming)));
}

void testify_sample(const std::function<double(std::size_t)>& element, std::size_t size) {
  Random random;
  std::string line = "sample";
  for (int taken = 0; taken < kSampledElements; ++taken) {
    line += fmt::format(" {:.6g}", element(random.bits() % size));
  }
  testify(line);
}

}  // namespace tinyinfer::test
