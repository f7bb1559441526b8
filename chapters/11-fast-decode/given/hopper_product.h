// An extra, not a task: products for a few dozen rows, on instructions that only Hopper cards have.
//
// With so few rows a product lasts microseconds, and cuBLAS spends a good part of them starting and
// stopping. These kernels are always launched with Overlap::yes. They load weights while the kernel
// before them runs, and they fold the next small job into their end or leave their own end to it.
//
// Matrices are as in 05-gemm/matmul.h, and x must be packed.
#pragma once

#include "11-fast-decode/given/partial_sums.h"

namespace tinyinfer {

// Above these, cuBLAS is faster.
constexpr int kMaxHopperSumRows = 128;
constexpr int kMaxHopperSwigluRows = 256;

// Whether this build and this card run the kernels, and they take these weights. For others they
// throw an Error. Never on the emulator.
bool hopper_takes(Matrix<const bf16> w);

// x times w. `memory` has room for kMostParts * x.rows * w.rows floats.
PartialSums hopper_sums(Matrix<const bf16> x, Matrix<const bf16> w, float* memory,
                        cudaStream_t stream);

// gated = swiglu(x times gate_up), with the sums left in float until then. `gated` must be packed.
void hopper_swiglu(Matrix<const bf16> x, Matrix<const bf16> gate_up, Matrix<bf16> gated,
                   cudaStream_t stream);

}  // namespace tinyinfer
