// These tests check the means and sums of products of a block of rows.
#include "layouts.hpp"

namespace fastbayes::detail::tests {
namespace {

// At each vector width, these leave every size of a group of up to four vectors.
constexpr size_t block_widths[] = {1, 3, 6, 8, 9, 23, 30, 33};

struct PaddedBlock {
  explicit PaddedBlock(const Matrix& x) : columns(x.columns), values(padded(x).as<double>()) {}

  size_t stride() const { return round_up(columns, step_rows); }
  Block block() { return {values.data(), values.size() / stride(), columns, stride()}; }
  // The padding must still be zero, since the next kernel reads it.
  testing::AssertionResult holds(const Matrix& expected) const {
    return agree(as_matrix(values, stride()), padded(expected), rounding<double>);
  }

  size_t columns;
  std::vector<double> values;
};

Matrix all_unwritten(size_t rows, size_t columns) {
  return as_matrix(unwritten<double>(rows * columns), columns);
}

// Row numbers in no order, with repeats. The first is the last row, where an overrun would show.
std::vector<std::uint32_t> chosen_rows(Draws& draws, size_t count, size_t rows) {
  std::vector<std::uint32_t> chosen(count, static_cast<std::uint32_t>(rows - 1));
  for (size_t i = 1; i < count; ++i) chosen[i] = static_cast<std::uint32_t>(draws.bits() % rows);
  return chosen;
}

// start + sum(weights[i] * x[i]^power), for each column.
Matrix column_sums(const Matrix& start, const Matrix& x, const Matrix& weights, int power) {
  return matrix_of(1, x.columns, [&](size_t, size_t j) {
    Real sum = start[0][j];
    for (size_t i = 0; i < x.rows; ++i) sum += weights[i][0] * x[i][j] * (power == 2 ? x[i][j] : 1);
    return sum;
  });
}

Matrix times_roots(const Matrix& x, const Matrix& weights) {
  return matrix_of(x.rows, x.columns,
                   [&](size_t i, size_t j) { return x[i][j] * std::sqrt(weights[i][0]); });
}

Matrix unit_weights(size_t n) { return {n, 1, std::vector<Real>(n, 1)}; }

TEST(ScatterKernel, Gather) {
  Draws draws;
  for (const size_t d : {1, 8, 19}) {
    for (const size_t count : {1, 9}) {
      const std::vector<std::uint32_t> rows = chosen_rows(draws, count, 5);
      const Matrix anchor = draws.matrix<double>(1, d);
      for_each_source<double>(draws, 5, d, [&](const Matrix& x, const Source& source) {
        PaddedBlock out(all_unwritten(count, d));
        kernels().scatter.gather(source, rows.data(), anchor.as<double>().data(), out.block());
        const auto entry = [&](size_t i, size_t j) { return x[rows[i]][j] - anchor[0][j]; };
        ASSERT_TRUE(out.holds(matrix_of(count, d, entry)));
      });
    }
  }
}

TEST(ScatterKernel, Centre) {
  Draws draws;
  for (const size_t d : block_widths) {
    for (const size_t n : {1, 7}) {
      for (const bool weighted : {false, true}) {
        SCOPED_TRACE(testing::Message() << "n " << n << ", d " << d << ", weighted " << weighted);
        const Matrix x = draws.matrix<double>(n, d);
        const Matrix weights = weighted ? draws.matrix<double>(n, 1, 0.1, 3) : unit_weights(n);
        const Real total = dot(weights[0], unit_weights(n)[0], n);
        Matrix expected = column_sums({1, d, std::vector<Real>(d)}, x, weights, 1);
        for (Real& sum : expected.values) sum /= total;
        PaddedBlock rows(x);
        PaddedBlock mean(all_unwritten(1, d));
        kernels().scatter.centre(rows.block(), weighted ? weights.as<double>().data() : nullptr,
                                 static_cast<double>(total), mean.values.data());
        EXPECT_TRUE(mean.holds(expected));
        EXPECT_TRUE(rows.holds(times_roots(less(x, expected[0]), weights)));
      }
    }
  }
}

TEST(ScatterKernel, AddOuterProducts) {
  Draws draws;
  for (const size_t d : block_widths) {
    for (const size_t n : {0, 1, 7}) {
      const Matrix x = draws.matrix<double>(n, d);
      const Matrix expected = applied(transposed(x), transposed(x));
      std::vector<size_t> row_starts = {0};
      for (size_t i = 0; i < round_up(d, step_rows); ++i)
        row_starts.push_back(row_starts.back() + round_up(i + 1, step_rows));
      const Matrix start = draws.matrix<double>(1, row_starts.back());
      std::vector<double> staircase = start.as<double>();
      // The block stands in for the rows to prefetch.
      PaddedBlock rows(x);
      const std::vector<std::uint32_t> next(n, 0);
      const Source source{
          reinterpret_cast<const char*>(rows.values.data()), {}, 1, d, 0, sizeof(double)};
      kernels().scatter.add_outer_products(rows.block(), staircase.data(),
                                           {source, next.data(), n});
      // Only the lower triangle is defined.
      const auto added = [&](size_t i, size_t j) {
        const size_t at = row_starts[std::max(i, j)] + std::min(i, j);
        return staircase[at] - start[0][at];
      };
      EXPECT_TRUE(agree(matrix_of(d, d, added), expected, rounding<double>))
          << "n " << n << ", d " << d;
    }
  }
}

TEST(ScatterKernel, AddSquares) {
  Draws draws;
  for (const size_t d : block_widths) {
    for (const size_t n : {1, 7}) {
      const Matrix x = draws.matrix<double>(n, d);
      const Matrix start = draws.matrix<double>(1, d);
      PaddedBlock sums(start);
      kernels().scatter.add_squares(PaddedBlock(x).block(), sums.values.data());
      EXPECT_TRUE(sums.holds(column_sums(start, x, unit_weights(n), 2)))
          << "n " << n << ", d " << d;
    }
  }
}

TEST(ScatterKernel, Weigh) {
  Draws draws;
  for (const size_t d : block_widths) {
    // The kernel takes 64 rows at a time.
    for (const size_t n : {1, 64, 67}) {
      const Matrix x = draws.matrix<double>(9, d);
      const std::vector<std::uint32_t> rows = chosen_rows(draws, n, x.rows);
      const Matrix weights = draws.matrix<double>(n, 1, 0, 1);
      const Matrix anchor = draws.matrix<double>(1, d);
      const Matrix start = draws.matrix<double>(1, d);
      const Matrix from_anchor =
          matrix_of(n, d, [&](size_t i, size_t j) { return x[rows[i]][j] - anchor[0][j]; });
      for (const bool has_squares : {false, true}) {
        SCOPED_TRACE(testing::Message() << "n " << n << ", d " << d << ", squares " << has_squares);
        PaddedBlock out(all_unwritten(n, d));
        PaddedBlock sums(start);
        PaddedBlock squares(start);
        kernels().scatter.weigh(PaddedBlock(x).values.data(), rows.data(),
                                weights.as<double>().data(), PaddedBlock(anchor).values.data(),
                                out.block(), sums.values.data(),
                                has_squares ? squares.values.data() : nullptr);
        EXPECT_TRUE(sums.holds(column_sums(start, from_anchor, weights, 1)));
        EXPECT_TRUE(has_squares ? squares.holds(column_sums(start, from_anchor, weights, 2))
                                : out.holds(times_roots(from_anchor, weights)));
      }
    }
  }
}

}  // namespace
}  // namespace fastbayes::detail::tests
