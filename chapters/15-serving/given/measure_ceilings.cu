#include "15-serving/given/measure_ceilings.h"

#include <cstdint>

#include "02-memory/device_buffer.h"
#include "05-gemm/matmul.h"
#include "core/hash.h"
#include "gpu/device.h"
#include "gpu/stream.h"
#include "gpu/timing.h"

namespace tinyinfer {
namespace {

constexpr int kLoadsPerBlock = 4096;
constexpr int kLoadsInFlight = 4;

// A block has a run of memory to itself. `never` keeps the compiler from dropping the loads.
__global__ void read_kernel(const uint4* memory, unsigned* never) {
  const uint4* run = memory + std::int64_t{blockIdx.x} * kLoadsPerBlock;
  unsigned seen = 0;
  for (unsigned first = threadIdx.x; first < kLoadsPerBlock; first += kLoadsInFlight * blockDim.x) {
#pragma unroll
    for (unsigned load = 0; load < kLoadsInFlight; ++load) {
      const uint4 value = run[first + load * blockDim.x];
      seen |= value.x | value.y | value.z | value.w;
    }
  }
  if (seen == 0) {
    *never = 0;
  }
}

// A product of zeros draws less power, and so would run at a clock that no real one gets.
__global__ void fill_kernel(Matrix<bf16> matrix) {
  for (int col = threadIdx.x; col < matrix.cols; col += blockDim.x) {
    const std::uint64_t bits = mix_bits(std::uint64_t{blockIdx.x} * matrix.cols + col);
    matrix.row(blockIdx.x)[col] = static_cast<float>(static_cast<std::int16_t>(bits)) * 0x1p-15F;
  }
}

double gpu_bytes_per_second(cudaStream_t stream) {
  constexpr int kBlocks = 16384;
  const DeviceBuffer memory(sizeof(uint4) * kLoadsPerBlock * kBlocks);
  check(cudaMemsetAsync(memory.as<void>(), 1, memory.bytes(), stream), "filling memory");
  const auto read = [&] {
    read_kernel<<<kBlocks, 256, 0, stream>>>(memory.as<uint4>(), memory.as<unsigned>());
    check_launch("read_kernel");
  };
  return static_cast<double>(memory.bytes()) /
         median_seconds(stream, read, {.calls_per_sample = 2});
}

// The emulator's fastest reader is no kernel, but its product of one row.
double cpu_bytes_per_second(cudaStream_t stream) {
  constexpr int kInputs = 2048;
  constexpr int kOutputs = 65536;
  constexpr int kSmallNumbers = 0x3c;  // pages of zeros could all be one page
  const DeviceBuffer memory(sizeof(bf16) * kOutputs * kInputs);
  const DeviceBuffer result(sizeof(bf16) * kOutputs);
  check(cudaMemsetAsync(memory.as<void>(), kSmallNumbers, memory.bytes(), stream),
        "filling memory");
  const Matrix<const bf16> w{memory.as<bf16>(), kOutputs, kInputs};
  const auto products = make_cublas_products(stream);
  const auto read = [&] {
    products->multiply(w.row_range(0, 1), w, {result.as<bf16>(), 1, kOutputs});
  };
  return static_cast<double>(memory.bytes()) / median_seconds(stream, read, {.samples = 21});
}

double operations_per_second(bool emulated, cudaStream_t stream) {
  const int size = emulated ? 768 : 8192;
  const DeviceBuffer memory(sizeof(bf16) * 3 * size * size);
  const Matrix<bf16> all{memory.as<bf16>(), 3 * size, size};
  fill_kernel<<<2 * size, 256, 0, stream>>>(all);
  check_launch("fill_kernel");

  const auto products = make_cublas_products(stream);
  const auto multiply = [&] {
    products->multiply(all.row_range(0, size), all.row_range(size, size),
                       all.row_range(2 * size, size));
  };
  return 2.0 * size * size * size / median_seconds(stream, multiply);
}

}  // namespace

Ceilings measure_ceilings() {
  const bool emulated = current_device().emulated;
  const Stream stream;
  return {.bytes_per_second =
              emulated ? cpu_bytes_per_second(stream.get()) : gpu_bytes_per_second(stream.get()),
          .operations_per_second = operations_per_second(emulated, stream.get())};
}

}  // namespace tinyinfer
