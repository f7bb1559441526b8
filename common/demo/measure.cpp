#include "demo/measure.h"

#include <algorithm>
#include <random>

#include "gpu/device.h"
#include "gpu/stream.h"

namespace tinyinfer {

double memory_bandwidth() {
  constexpr int kMebibyteOfBf16 = 1 << 19;
  const int mebibytes = current_device().emulated ? 64 : 512;
  const DeviceArray<bf16> from = random_matrix(mebibytes, kMebibyteOfBf16);
  const DeviceArray<bf16> to(mebibytes, kMebibyteOfBf16);
  const Stream stream;
  const auto copy = [&] {
    check(
        cudaMemcpyAsync(to.data(), from.data(), to.bytes(), cudaMemcpyDeviceToDevice, stream.get()),
        "copying on the device");
  };
  return 2 * static_cast<double>(to.bytes()) / median_seconds(stream.get(), copy);
}

DeviceArray<bf16> random_matrix(int rows, int cols, float scale) {
  DeviceArray<bf16> array(rows, cols);

  // Drawing a billion numbers would take seconds, so one run of them is repeated. Its length is
  // prime, so that rows still differ.
  constexpr std::size_t kRun = 1'000'003;
  std::vector<bf16> run(std::min(kRun, array.size()));
  std::minstd_rand generator(array.size());
  std::uniform_real_distribution<float> uniform(-scale, scale);
  std::ranges::generate(run, [&] { return bf16(uniform(generator)); });

  for (std::size_t first = 0; first < array.size(); first += kRun) {
    const std::size_t bytes = std::min(kRun, array.size() - first) * sizeof(bf16);
    check(cudaMemcpy(array.data() + first, run.data(), bytes, cudaMemcpyHostToDevice), "uploading");
  }
  return array;
}

}  // namespace tinyinfer
