// SSE2 or NEON.
#define FASTBAYES_VECTOR_BYTES 16
#include "kernels/make_table.hpp"

namespace fastbayes::detail {
constexpr KernelTable baseline_kernels = make_table("baseline");
}  // namespace fastbayes::detail
