// This file compiles the kernels for 512-bit vectors, with AVX-512 F, DQ, BW and VL.
#define FASTBAYES_VECTOR_BYTES 64
#include "kernels/make_table.hpp"

namespace fastbayes::detail {
constexpr KernelTable avx512_kernels = make_table("avx512");
}  // namespace fastbayes::detail
