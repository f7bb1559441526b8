// Times a kernel for the leaderboard. Each file in speed/ has one test for each task that is timed.
#pragma once

#include <cuda_runtime.h>

#include <functional>
#include <vector>

#include "demo/device_array.h"
#include "demo/measure.h"

namespace tinyinfer::test {

using Work = std::function<void(cudaStream_t)>;

// A size that fills a GPU, or a small one on the emulator.
int sized(int on_gpu, int on_emulator);

// Testifies to the work's median time.
void testify_time(const Work& work);

// The tests use small sizes, so the grader also compares what was timed with the solution's output.
void testify_sample(const std::function<double(std::size_t)>& element, std::size_t size);

template <typename T>
void time_kernel(const DeviceArray<T>& out, const Work& work) {
  check(cudaMemset(out.data(), 0, out.bytes()), "clearing the output");
  testify_time(work);
  const std::vector<T> values = out.download();
  testify_sample([&](std::size_t index) { return static_cast<float>(values[index]); }, out.size());
}

}  // namespace tinyinfer::test
