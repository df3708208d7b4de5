// The AVX-512 width without its instructions, so that tests can run it on any CPU.
#define FASTBAYES_VECTOR_BYTES 64
#include "kernels/make_table.hpp"

namespace fastbayes::detail {
constexpr Tuning portable512_tuning = {16 << 10, 384 << 10, 18, 6, 40, 600};
constexpr KernelTable portable512_kernels = make_table("portable512", portable512_tuning);
}  // namespace fastbayes::detail
