// AVX2 with FMA.
#define FASTBAYES_VECTOR_BYTES 32
#include "kernels/make_table.hpp"

namespace fastbayes::detail {
// Measured on Zen 2 and Zen 3.
constexpr Tuning avx2_tuning = {16 << 10, 384 << 10, 18, 6, 40, 600};
constexpr KernelTable avx2_kernels = make_table("avx2", avx2_tuning);
}  // namespace fastbayes::detail
