// This file compiles the kernels for the width of AVX-512 but without its instructions, so that
// tests can run that width on any CPU.
#define FASTBAYES_VECTOR_BYTES 64
#include "kernels/make_table.hpp"

namespace fastbayes::detail {
constexpr KernelTable portable512_kernels = make_table("portable512");
}  // namespace fastbayes::detail
