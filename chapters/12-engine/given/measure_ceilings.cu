#include "12-engine/given/measure_ceilings.h"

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

// A GPU reads fastest with neighbouring threads on neighbouring bytes, and a CPU in one sweep.
double bytes_per_second(bool emulated, cudaStream_t stream) {
  const int blocks = emulated ? 4096 : 16384;
  const int threads = emulated ? 1 : 256;
  const DeviceBuffer memory(sizeof(uint4) * kLoadsPerBlock * blocks);
  check(cudaMemsetAsync(memory.as<void>(), 1, memory.bytes(), stream), "filling memory");
  const auto read = [&] {
    read_kernel<<<blocks, threads, 0, stream>>>(memory.as<uint4>(), memory.as<unsigned>());
    check_launch("read_kernel");
  };
  return static_cast<double>(memory.bytes()) /
         median_seconds(stream, read, {.calls_per_sample = 2});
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
  return {.bytes_per_second = bytes_per_second(emulated, stream.get()),
          .operations_per_second = operations_per_second(emulated, stream.get())};
}

}  // namespace tinyinfer
