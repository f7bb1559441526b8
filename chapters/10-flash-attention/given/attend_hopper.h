// An extra, not a task: attend_flash() again, on the warpgroup instructions that only Hopper cards
// (H100, H200) have. On long prompts it is the faster of the two.
#pragma once

#include "07-kv-cache/paged_cache.h"
#include "gpu/launch.h"

namespace tinyinfer {

// Whether this build has code for sm_90a, and this card runs it. Never on the emulator.
bool has_hopper_attention();

// The contract is attend_flash()'s. Throws an Error unless has_hopper_attention().
void attend_hopper(const PagedAttention& job, Overlap overlap = Overlap::no);

}  // namespace tinyinfer
