// AVX-512 F, DQ, BW and VL.
#define FASTBAYES_VECTOR_BYTES 64
#include "kernels/make_table.hpp"

namespace fastbayes::detail {
// Those of AVX2, which were checked on Zen 5.
constexpr Tuning avx512_tuning = {16 << 10, 384 << 10, 18, 6, 40, 600};
constexpr KernelTable avx512_kernels = make_table("avx512", avx512_tuning);
}  // namespace fastbayes::detail
