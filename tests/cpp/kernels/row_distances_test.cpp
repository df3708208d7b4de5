// These tests check the loading of a few rows, and their squared distances.
#include "layouts.hpp"

namespace fastbayes::detail::tests {
namespace {

TYPED_TEST(RowKernel, Load) {
  using T = TypeParam;
  Draws draws;
  for (const size_t d : {1, 16, 19}) {
    const Matrix centre = draws.matrix<T>(1, d);
    for_each_source<T>(draws, 3, d, [&](const Matrix& x, const Source& source) {
      const auto marker = static_cast<T>(x[0][0]);
      const auto other_marker = static_cast<T>(x[2][d - 1]);
      const Matrix expected = matrix_of(3, d, [&](size_t i, size_t j) {
        const auto value = static_cast<T>(x[i][j]);
        const T centred = value - static_cast<T>(centre[0][j]);
        return value == marker || value == other_marker ? not_a_number : centred;
      });
      OwnRows<T> out(3, d);
      row_kernels<T>().load(source, centre.as<T>().data(), marker, other_marker, out.output());
      EXPECT_TRUE(agree(out.matrix(), expected));
    });
  }
}

template <class T>
void expect_row_distances(CovarianceType type) {
  const RowKernels<T>& kernel = row_kernels<T>();
  Draws draws;
  size_t turn = 0;
  for (const size_t d : {1, 2, 3, 4, 5, 8, 13, 16, 18, 39}) {
    for (const size_t count : {1, 2, 3, 6, 9}) {
      ++turn;
      const RandomGaussians<T> gaussians(draws, type, turn % 2 == 0, count, d);
      const Matrix x = draws.matrix<T>(1 + turn % most_rows_at_once, d);
      expect_rows<T>(
          x, gaussians.squared_distances(x), spare_numbers, [&](Rows<const T> rows, Rows<T> out) {
            if (type == CovarianceType::full) {
              return kernel.full_distances(rows, gaussians.packed(),
                                           OwnRows<T>(rows.count, d).output().data, out);
            }
            (type == CovarianceType::diag ? kernel.diagonal_distances : kernel.spherical_distances)(
                rows, gaussians.packed(), out);
          });
    }
  }
}

TYPED_TEST(RowKernel, FullDistances) { expect_row_distances<TypeParam>(CovarianceType::full); }

TYPED_TEST(RowKernel, DiagonalDistances) { expect_row_distances<TypeParam>(CovarianceType::diag); }

TYPED_TEST(RowKernel, SphericalDistances) {
  expect_row_distances<TypeParam>(CovarianceType::spherical);
}

}  // namespace
}  // namespace fastbayes::detail::tests
