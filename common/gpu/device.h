// What the engine needs to know about the card it runs on.
#pragma once

#include <cstddef>
#include <string>

namespace tinyinfer {

struct Device {
  std::string name;
  int compute_capability = 0;  // 75 for 7.5
  int multiprocessors = 0;
  bool emulated = false;

  [[nodiscard]] bool has_bf16_tensor_cores() const { return compute_capability >= 80; }
  [[nodiscard]] bool has_dependent_launch() const { return compute_capability >= 90; }
  [[nodiscard]] bool has_clusters() const { return compute_capability >= 90 && !emulated; }
};

// Throws an Error that says what to do if there is no working GPU.
Device current_device();

struct DeviceMemory {
  std::size_t free = 0;
  std::size_t total = 0;
};

DeviceMemory device_memory();

}  // namespace tinyinfer
