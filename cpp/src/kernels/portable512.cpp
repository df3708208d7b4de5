// The AVX-512 width without its instructions, so that tests can run it on any CPU.
#define FASTBAYES_VECTOR_BYTES 64
#include "kernels/make_table.hpp"

namespace fastbayes::detail {
constexpr KernelTable portable512_kernels = make_table("portable512");
}  // namespace fastbayes::detail
