// These functions say which instructions the CPU has, and hand freed memory back to the system.
#pragma once

namespace fastbayes::detail {

// Returns whether the CPU has AVX2 and FMA. This and the next are defined only on x86.
bool cpu_has_avx2();
// Returns whether the CPU also has AVX-512 F, DQ, BW and VL.
bool cpu_has_avx512();

// Hands freed memory back to the system. Small blocks would otherwise stay with the allocator,
// which cannot make a large one of them.
void return_freed_memory();

}  // namespace fastbayes::detail
