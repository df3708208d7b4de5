#pragma once

namespace fastbayes::detail {

// With FMA.
bool cpu_has_avx2();
// With the DQ, BW and VL extensions.
bool cpu_has_avx512();

// Small blocks that were freed stay with the allocator, which cannot make a large one of them.
void return_freed_memory();

}  // namespace fastbayes::detail
