// The tests of this folder call each slot of the table in use, and ctest runs them on each table.
// A file tests the header of its name in cpp/src/kernels.
#include <cstdlib>

#include "layouts.hpp"

namespace fastbayes::detail::tests {
namespace {

constexpr size_t slot_bytes = sizeof(void (*)());

// Raise a count only once the new slot has a test.
static_assert(sizeof(TileKernels<float>) == 2 * sizeof(size_t) + 16 * slot_bytes,
              "Add a test of the new tile kernel to tests/cpp/kernels.");
static_assert(sizeof(RowKernels<float>) == 7 * slot_bytes,
              "Add a test of the new row kernel to tests/cpp/kernels.");
static_assert(sizeof(RowReductions) == 4 * slot_bytes,
              "Add a test of the new kernel to tests/cpp/kernels/row_reductions_test.cpp.");
static_assert(sizeof(ScatterKernels) == 6 * slot_bytes,
              "Add a test of the new kernel to tests/cpp/kernels/scatter_test.cpp.");
static_assert(sizeof(ScreenKernels) == 6 * slot_bytes,
              "Add a test of the new kernel to tests/cpp/kernels/screen_test.cpp.");
static_assert(sizeof(GapKernels) == 3 * slot_bytes,
              "Add a test of the new kernel to tests/cpp/kernels/gaps_test.cpp.");
static_assert(sizeof(EncodingKernels) == 2 * slot_bytes,
              "Add a test of the new kernel to tests/cpp/kernels/encoding_test.cpp.");
static_assert(sizeof(KernelTable) ==
                  sizeof(const char*) + sizeof(Tuning) + 2 * sizeof(TileKernels<float>) +
                      2 * sizeof(RowKernels<float>) + sizeof(RowReductions) +
                      sizeof(ScatterKernels) + sizeof(ScreenKernels) + sizeof(GapKernels) +
                      sizeof(EncodingKernels) + 3 * slot_bytes,
              "Add a test of the table's new member to tests/cpp/kernels.");

// Otherwise every run could test the same table, and still pass.
TEST(KernelChoice, IsTheTableAskedForOrElseTheBest) {
  const char* expected = std::getenv("FASTBAYES_ISA");
  if (expected == nullptr || *expected == '\0') {
    for (size_t i = 0; available_kernels(i) != nullptr; ++i) expected = available_kernels(i)->name;
  }
  EXPECT_STREQ(kernels().name, expected);
}

}  // namespace
}  // namespace fastbayes::detail::tests
