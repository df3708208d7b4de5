// This file compiles the kernels for the 128-bit vectors of SSE2 or NEON, which need no check of
// the CPU.
#define FASTBAYES_VECTOR_BYTES 16
#include "kernels/make_table.hpp"

namespace fastbayes::detail {
constexpr KernelTable baseline_kernels = make_table("baseline");
}  // namespace fastbayes::detail
