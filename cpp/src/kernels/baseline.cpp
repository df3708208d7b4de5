// SSE2 or NEON.
#define FASTBAYES_VECTOR_BYTES 16
#include "kernels/make_table.hpp"

namespace fastbayes::detail {
// Those of AVX2.
constexpr Tuning baseline_tuning = {16 << 10, 384 << 10, 18, 6, 40, 600};
constexpr KernelTable baseline_kernels = make_table("baseline", baseline_tuning);
}  // namespace fastbayes::detail
