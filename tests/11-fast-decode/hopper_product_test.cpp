#include "11-fast-decode/given/hopper_product.h"

#include <catch2/catch_test_macros.hpp>
#include <cmath>

#include "support/compare.h"
#include "support/device_matrix.h"
#include "support/random.h"
#include "support/recording.h"
#include "support/reference.h"

namespace tinyinfer::test {
namespace {

struct Shape {
  int rows;
  int outputs;
  int inputs;
};

struct Operands {
  Operands(Shape shape, Random& random)
      : x(random.normal_matrix(shape.rows, shape.inputs)),
        w(random.normal_matrix(shape.outputs, shape.inputs, 1 / std::sqrt(shape.inputs))),
        device_x(x, {.padding = 8}),
        device_w(w, {.padding = 16}) {}

  HostMatrix x;
  HostMatrix w;
  DeviceMatrix<bf16> device_x;
  DeviceMatrix<bf16> device_w;
};

void check_sums(Shape shape, Random& random) {
  INFO(shape.rows << " rows, " << shape.outputs << " outputs, " << shape.inputs << " inputs");
  const Operands in(shape, random);
  const DeviceMatrix<float> memory(kMostParts * shape.rows, shape.outputs);
  const Stream stream;
  PartialSums sums;
  run_queue_only(stream, [&] {
    sums = hopper_sums(in.device_x.view(), in.device_w.view(), memory.view().data, stream.get());
  });

  const HostMatrix parts = memory.download();
  HostMatrix total(shape.rows, shape.outputs);
  for (int part = 0; part < sums.parts; ++part) {
    total = total + parts.row_range(part * shape.rows, shape.rows);
  }
  REQUIRE_CLOSE(total, reference::matmul(in.x, in.w),
                reference::matmul_tolerance(in.x, in.w, kFloatRounding));
}

void check_swiglu(Shape shape, Random& random) {
  INFO(shape.rows << " rows, " << shape.outputs << " outputs, " << shape.inputs << " inputs");
  const Operands in(shape, random);
  const DeviceMatrix<bf16> gated(shape.rows, shape.outputs / 2, {.padding = 8});
  const Stream stream;
  hopper_swiglu(in.device_x.view(), in.device_w.view(), gated.view(), stream.get());

  // The gate and up are near 1, and their float sums are off by a few millionths.
  REQUIRE_CLOSE(gated.download(), reference::swiglu(reference::matmul(in.x, in.w)),
                {.relative = kBf16Rounding, .absolute = 1e-4});
}

TEST_CASE("Hopper's products are right where they run, and refuse elsewhere", "[given]") {
  Random random;
  const Operands small({1, 16, 64}, random);
  if (!hopper_takes(small.device_w.view())) {
    const DeviceMatrix<float> memory(kMostParts, 16);
    REQUIRE_THROWS_AS(
        hopper_sums(small.device_x.view(), small.device_w.view(), memory.view().data, nullptr),
        Error);
    return;
  }

  // Each count of warpgroups, full and not. Then an odd count of panels with a cut tile, parts of
  // unequal length, and more tiles than the card has multiprocessors.
  for (const int rows : {1, 9, 64, 65, kMaxHopperSumRows}) {
    check_sums({rows, 144, 1088}, random);
  }
  for (const int rows : {1, 64, 65, 129, 200, kMaxHopperSwigluRows}) {
    check_swiglu({rows, 144, 1088}, random);
  }
  for (const Shape shape : {Shape{3, 16, 64}, {70, 960, 576}, {5, 32, 8256}, {3, 20000, 192}}) {
    check_sums(shape, random);
    check_swiglu(shape, random);
  }
}

}  // namespace
}  // namespace tinyinfer::test
