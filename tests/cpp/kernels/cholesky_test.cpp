// These tests check Cholesky's factor, with further columns or with its inverse.
#include "layouts.hpp"

namespace fastbayes::detail::tests {
namespace {

// Each row of `further` is a column to the right of the matrix. To invert, they are an identity.
void expect_cholesky(const Matrix& a, const Matrix& further, bool inverts) {
  const size_t d = a.rows;
  SCOPED_TRACE(testing::Message() << "d " << d << ", further columns " << further.rows);
  const size_t left = inverts ? round_up(d, step_rows) : d;
  const size_t stride = round_up(left + further.rows, step_rows);
  std::vector<double> work(round_up(d, panel_rows) * stride);
  for (size_t i = 0; i < d; ++i) {
    for (size_t j = i; j < d; ++j) work[i * stride + j] = static_cast<double>(a[i][j]);
    for (size_t c = 0; c < further.rows; ++c)
      work[i * stride + left + c] = static_cast<double>(further[c][i]);
  }
  kernels().scatter.cholesky({work.data(), d, inverts ? left : d + further.rows, stride}, inverts);

  const Matrix lower = lower_factor(a);
  const auto factor = [&](size_t j, size_t i) { return i <= j ? work[i * stride + j] : 0; };
  const auto solution = [&](size_t c, size_t i) { return work[i * stride + left + c]; };
  EXPECT_TRUE(agree(matrix_of(d, d, factor), lower, rounding<double>));
  EXPECT_TRUE(
      agree(matrix_of(further.rows, d, solution), solved(lower, further), rounding<double>));
}

TEST(ScatterKernel, CholeskySolvesFurtherColumns) {
  Draws draws;
  for (const size_t d : {1, 2, 3, 4, 5, 7, 8, 9, 26, 67}) {
    for (const size_t columns : {0, 1, 9})
      expect_cholesky(draws.positive_definite(d), draws.matrix<double>(columns, d), false);
  }
}

TEST(ScatterKernel, CholeskyInverts) {
  Draws draws;
  // A band has 64 rows, and takes those above it 128 at a time, so the last size needs two passes.
  for (const size_t d : {1, 2, 3, 4, 5, 7, 8, 9, 26, 67, 197})
    expect_cholesky(draws.positive_definite(d), identity(d), true);
}

}  // namespace
}  // namespace fastbayes::detail::tests
