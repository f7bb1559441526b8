// What a checkpoint needs for timing a kernel: data to run it on, and a limit to compare it with.
#pragma once

#include "demo/device_array.h"
#include "gpu/timing.h"

namespace tinyinfer {

// Bytes a second, read and written together, of a copy too large for the device's caches. No
// kernel that streams through memory can do much better.
double memory_bandwidth();

// Values spread evenly over [-scale, scale], the same ones each time.
DeviceArray<bf16> random_matrix(int rows, int cols, float scale = 1);

}  // namespace tinyinfer
