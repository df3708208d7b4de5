// This file compiles the kernels for 256-bit vectors, with AVX2 and FMA.
#define FASTBAYES_VECTOR_BYTES 32
#include "kernels/make_table.hpp"

namespace fastbayes::detail {
constexpr KernelTable avx2_kernels = make_table("avx2");
}  // namespace fastbayes::detail
