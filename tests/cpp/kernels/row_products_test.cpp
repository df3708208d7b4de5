// These tests check the products of a packed matrix with a few rows.
#include "layouts.hpp"

namespace fastbayes::detail::tests {
namespace {

// A product may write this many numbers past its result.
constexpr size_t spare_outputs = 3;

template <class T>
void expect_row_product(Draws& draws, size_t n, size_t d, size_t outputs) {
  const Matrix a = draws.matrix<T>(outputs, d);
  const Matrix x = draws.matrix<T>(n, d);
  const std::vector<T> panels = panels_of<T>(a);
  expect_rows<T>(x, applied(a, x), spare_outputs, [&](Rows<const T> rows, Rows<T> out) {
    row_kernels<T>().product(rows, panels.data(), out);
  });
}

TYPED_TEST(RowKernel, Product) {
  Draws draws;
  for (size_t n = 1; n <= most_rows_at_once; ++n) {
    for (const size_t outputs : {1, 6, 11, 19})
      expect_row_product<TypeParam>(draws, n, 1 + (n + outputs) % 9, outputs);
  }
  for (size_t outputs = 1; outputs <= 37; outputs += 4)
    expect_row_product<TypeParam>(draws, 2, 7, outputs);
  for (const size_t outputs : {3, 9})
    expect_row_product<TypeParam>(draws, 3, 2 * features_per_run + 7, outputs);
}

TYPED_TEST(RowKernel, TriangularProduct) {
  using T = TypeParam;
  Draws draws;
  for (const size_t d : {1, 2, 3, 4, 5, 6, 7, 8, 13, 18, 23, 28, 29, 35, 70, 171}) {
    const Matrix lower = draws.lower_triangle<T>(d);
    const Matrix x = draws.matrix<T>(2 + d % 13, d);
    const std::vector<T> panels = triangle_of<T>(lower);
    expect_rows<T>(x, applied(lower, x), spare_outputs, [&](Rows<const T> rows, Rows<T> out) {
      row_kernels<T>().triangular_product(rows, panels.data(), out);
    });
  }
}

TYPED_TEST(RowKernel, DiagonalProduct) {
  using T = TypeParam;
  Draws draws;
  for (const size_t d : {1, 7, 16, 21}) {
    const Matrix scales = draws.matrix<T>(1, d);
    const Matrix x = draws.matrix<T>(3, d);
    const Matrix expected =
        matrix_of(3, d, [&](size_t i, size_t j) { return x[i][j] * scales[0][j]; });
    expect_rows<T>(x, expected, spare_numbers, [&](Rows<const T> rows, Rows<T> out) {
      row_kernels<T>().diagonal_product(rows, scales.as<T>().data(), out);
    });
  }
}

}  // namespace
}  // namespace fastbayes::detail::tests
