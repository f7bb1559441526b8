#include "gpu/device.h"

#include "gpu/check.h"

namespace tinyinfer {

Device current_device() {
  int index = 0;
  cudaDeviceProp properties{};
  cudaError_t status = cudaGetDevice(&index);
  if (status == cudaSuccess) {
    status = cudaGetDeviceProperties(&properties, index);
  }
  require(status != cudaErrorInsufficientDriver,
          "no working GPU: the NVIDIA driver is missing, or older than the CUDA Toolkit that built "
          "this program. Update the driver, or build with the CUDA version that nvidia-smi shows. "
          "To run without a GPU: meson configure build -Ddevice=emulator");
  require(status == cudaSuccess,
          "no working GPU: {}. To run without one: meson configure build -Ddevice=emulator",
          cudaGetErrorString(status));

  Device device{.name = properties.name,
                .compute_capability = properties.major * 10 + properties.minor,
                .multiprocessors = properties.multiProcessorCount};
#ifdef TINYINFER_EMULATOR
  device.emulated = true;
#endif
  return device;
}

DeviceMemory device_memory() {
  DeviceMemory memory;
  check(cudaMemGetInfo(&memory.free, &memory.total), "asking for the free device memory");
  return memory;
}

}  // namespace tinyinfer
