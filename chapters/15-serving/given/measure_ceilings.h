// How fast this device can go at best. Only `tinyinfer bench` asks.
#pragma once

#include "core/ceilings.h"

namespace tinyinfer {

// Times a kernel that only reads, and a large cuBLAS product. It holds no memory afterwards.
Ceilings measure_ceilings();

}  // namespace tinyinfer
