// Walks a block over one long row of floats, such as a row of logits.
#pragma once

#include "gpu/limits.h"
#include "gpu/views.h"

namespace tinyinfer {

// One block reads the whole row, so each thread needs several wide loads in flight at once.
constexpr int kScanLoadsInFlight = 4;

// A good size for that block.
inline int scan_threads(Matrix<const float> matrix) {
  return threads_for(ceil_div(matrix.cols, kScanLoadsInFlight * Pack<float>::kSize));
}

// Calls visit(value, column) once for each element of the row, from some thread of the block. Each
// thread meets its columns in rising order.
template <typename Visit>
__device__ void scan_row(Matrix<const float> matrix, int row, Visit visit) {
  constexpr int kSize = Pack<float>::kSize;
  const float* values = matrix.row(row);
  // The same for every row, so that the order of a sum does not depend on a row's place.
  const int packs = is_packed(matrix) ? matrix.cols / kSize : 0;

  constexpr int kInFlight = kScanLoadsInFlight;
  const int threads = blockDim.x;
  for (int first = threadIdx.x; first < packs; first += kInFlight * threads) {
    // Past the end of the row, the last pack is loaded again and not visited.
    Pack<float> loaded[kInFlight];
#pragma unroll
    for (int load = 0; load < kInFlight; ++load) {
      loaded[load] = load_pack<kSize>(values + min(first + load * threads, packs - 1) * kSize);
    }
#pragma unroll
    for (int load = 0; load < kInFlight; ++load) {
      const int pack = first + load * threads;
#pragma unroll
      for (int i = 0; i < kSize && pack < packs; ++i) {
        visit(loaded[load].values[i], pack * kSize + i);
      }
    }
  }

#pragma unroll 1
  for (int col = packs * kSize + threadIdx.x; col < matrix.cols; col += threads) {
    visit(values[col], col);
  }
}

}  // namespace tinyinfer
