// A product with few outputs cannot fill the card unless its inputs are shared out between blocks
// too. Each then has only a part of every sum. Adding the parts up would take one more launch, so
// it is left to the kernel that reads the result.
#pragma once

#include "gpu/views.h"

namespace tinyinfer {

constexpr int kMostParts = 8;

struct PartialSums {
  Matrix<float> first;  // [tokens, outputs]. The other parts follow it in memory.
  int parts = 0;        // zero if there is nothing to add

  [[nodiscard]] __host__ __device__ Matrix<float> part(int index) const {
    return first.row_range(index * first.rows, first.rows);
  }
};

}  // namespace tinyinfer
