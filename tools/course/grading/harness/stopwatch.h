// Times a kernel for the leaderboard. Each file in speed/ has one test for each task that is timed.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <functional>
#include <vector>

#include "core/model_config.h"
#include "demo/device_array.h"
#include "demo/measure.h"

namespace tinyinfer::test {

// Kernels are timed at the shapes of Llama 3.2 1B.
constexpr int kLlamaWidth = 2048;
constexpr int kLlamaVocab = 128256;
constexpr HeadShape kLlamaHeads{.query_heads = 32, .kv_heads = 8, .head_dim = 64};

using Work = std::function<void(cudaStream_t)>;

// A size that fills a GPU, or a small one on the emulator.
int sized(int on_gpu, int on_emulator);

// Values spread evenly over [-10, 10].
DeviceArray<float> random_logits(int rows, int cols);

// Testifies to the work's median time.
void testify_time(const Work& work);

// The tests use small sizes, so the grader also compares what was timed with the solution's output.
void testify_sample(const std::function<double(std::size_t)>& element, std::size_t size);

// `out` is put back as it was for a last call, since some kernels work in place.
template <typename T>
void time_kernel(const DeviceArray<T>& out, const Work& work) {
  const DeviceArray<T> before(out.matrix().rows, out.matrix().cols);
  check(cudaMemcpy(before.data(), out.data(), out.bytes(), cudaMemcpyDeviceToDevice), "copying");
  testify_time(work);
  check(cudaMemcpy(out.data(), before.data(), out.bytes(), cudaMemcpyDeviceToDevice), "copying");
  work(nullptr);
  const std::vector<T> values = out.download();
  testify_sample([&](std::size_t index) { return static_cast<float>(values[index]); }, out.size());
}

}  // namespace tinyinfer::test
