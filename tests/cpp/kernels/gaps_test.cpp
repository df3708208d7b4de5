// These tests check the small systems that fill in a row's missing features.
#include "layouts.hpp"

namespace fastbayes::detail::tests {
namespace {

// Each count up to 8 has code of its own. The last is long enough for the widest vectors.
constexpr size_t gap_counts[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 13, 19};

// A precision, in which every second feature is a gap. The last feature is always one.
struct Gapped {
  Gapped(Matrix given, size_t count)
      : precision(std::move(given)),
        rows(padded(precision).as<double>()),
        gaps(count),
        factor(unwritten<double>((count + 1) * count)) {
    for (size_t i = 0; i < count; ++i)
      gaps[i] = static_cast<std::uint32_t>(precision.rows - 1 - 2 * (count - 1 - i));
    lower = lower_factor(
        matrix_of(count, count, [&](size_t i, size_t j) { return precision[gaps[i]][gaps[j]]; }));
  }

  GapSystem system() {
    return {rows.data(), precision.rows, round_up(precision.rows, step_rows),
            gaps.data(), gaps.size(),    factor.data()};
  }
  // The gaps' entries of each row.
  Matrix at_gaps(const Matrix& x) const {
    return matrix_of(x.rows, gaps.size(), [&](size_t i, size_t j) { return x[i][gaps[j]]; });
  }

  Matrix precision;
  std::vector<double> rows;
  std::vector<std::uint32_t> gaps;
  std::vector<double> factor;
  // Cholesky's factor of the precision among the gaps.
  Matrix lower{};
};

TEST(GapKernel, Factor) {
  Draws draws;
  for (const size_t count : gap_counts) {
    // At the extreme scales, a plain product of the pivots would overflow or underflow.
    for (const Real scale : {1.0, 0x1p300, 0x1p-300}) {
      SCOPED_TRACE(testing::Message() << count << " gaps, scale " << static_cast<double>(scale));
      Matrix precision = draws.positive_definite(2 * count + 1);
      for (Real& entry : precision.values) entry *= scale;
      Gapped given(precision, count);
      const Real log_determinant = kernels().gaps.factor(given.system());
      Real expected = 0;
      for (size_t i = 0; i < count; ++i) expected += 2 * std::log(given.lower[i][i]);
      EXPECT_TRUE(agree({1, 1, {log_determinant}}, {1, 1, {expected}}, rounding<double>));
      const auto written = [&](size_t i, size_t j) {
        return j > i ? 0 : given.factor[i * count + j] * (i == j ? scale : 1);
      };
      const auto plain = [&](size_t i, size_t j) {
        return (i == j ? scale / given.lower[j][j] : given.lower[i][j]) / given.lower[j][j];
      };
      EXPECT_TRUE(agree(matrix_of(count, count, written), matrix_of(count, count, plain),
                        rounding<double>));
    }
  }
}

TEST(GapKernel, FactorRefusesAnIllConditionedSystem) {
  // The second pivot is this share of its diagonal entry.
  const auto is_refused = [](Real share, Real scale) {
    const Real tie = scale * std::sqrt(1 - share);
    Gapped given({3, 3, {scale, 0, tie, 0, scale, 0, tie, 0, scale}}, 2);
    return std::isnan(kernels().gaps.factor(given.system()));
  };
  EXPECT_FALSE(is_refused(2e-5, 1));
  EXPECT_TRUE(is_refused(5e-6, 1));
  EXPECT_TRUE(is_refused(-1, 1));
  EXPECT_TRUE(is_refused(1, 1e101));
  EXPECT_TRUE(is_refused(1, 1e-101));
}

TEST(GapKernel, Impute) {
  Draws draws;
  for (const size_t count : gap_counts) {
    const size_t d = 2 * count + 1;
    Gapped given(draws.positive_definite(d), count);
    Matrix x = draws.matrix<double>(1, d);
    const Matrix mean = draws.matrix<double>(1, d);
    Matrix to_mean = less(mean, x[0]);
    for (const size_t j : given.gaps) {
      x[0][j] = not_a_number;
      to_mean[0][j] = 0;
    }
    const Matrix root = solved(given.lower, identity(count));
    const Matrix expected =
        applied(applied(root, root), given.at_gaps(applied(given.precision, to_mean)));

    std::vector<double> centred(round_up(d, step_rows));
    std::vector<double> out = unwritten<double>(count);
    kernels().gaps.factor(given.system());
    kernels().gaps.impute(given.system(), x.as<double>().data(), mean.as<double>().data(),
                          centred.data(), out.data());
    EXPECT_TRUE(agree(as_matrix(out, count), expected, rounding<double>)) << count << " gaps";
  }
}

TEST(GapKernel, Explained) {
  Draws draws;
  for (const size_t count : gap_counts) {
    for (const size_t columns : {step_rows, 3 * step_rows}) {
      Gapped given(draws.positive_definite(2 * count + 1), count);
      const Matrix matrix = draws.matrix<double>(given.precision.rows, columns);
      const Matrix z = solved(given.lower, given.at_gaps(transposed(matrix)));
      const auto squares = [&](size_t k, size_t) { return dot(z[k], z[k], count); };

      std::vector<double> out = unwritten<double>(columns);
      kernels().gaps.factor(given.system());
      kernels().gaps.explained(given.system(), matrix.as<double>().data(), columns,
                               unwritten<double>(count * step_rows).data(), out.data());
      EXPECT_TRUE(agree(as_matrix(out, 1), matrix_of(columns, 1, squares), rounding<double>))
          << count << " gaps, " << columns << " columns";
    }
  }
}

}  // namespace
}  // namespace fastbayes::detail::tests
