// These tests check the kernels of the shortcut for decisions. Those that apply a bound are given
// one here, and tests/cpp/scoring/shortcut checks the bounds themselves.
#include "layouts.hpp"

namespace fastbayes::detail::tests {
namespace {

Real error_of(ErrorBound bound, Real score, Real norm) {
  return bound.relative * std::abs(score) + bound.absolute + bound.per_norm * norm;
}

TEST(ScreenKernel, Narrow) {
  Draws draws;
  for (const size_t strips : {1, 2, 3, 4}) {
    for (const size_t d : {1, 5}) {
      const Matrix x = draws.matrix<double>(rows_of_strips<double>(strips), d);
      const size_t rows = rows_of_strips<float>(divide_up(strips, 2));
      Strips<float> out(rows, d);
      kernels().screen.narrow(Strips<double>(x).tile(), out.data());
      // An odd strip out is repeated.
      const auto rounded = [&](size_t i, size_t j) {
        return static_cast<float>(x[i < x.rows ? i : i - rows_of_strips<double>(1)][j]);
      };
      EXPECT_TRUE(agree(out.matrix(), matrix_of(rows, d, rounded))) << strips << " strips, d " << d;
    }
  }
}

TEST(ScreenKernel, Norms) {
  Draws draws;
  for (const size_t d : {1, 2, 3, 8, 9}) {
    const Matrix x = draws.matrix<float>(rows_of_strips<float>(2), d);
    const Matrix scales = draws.matrix<float>(1, d, 0, 3);
    Strips<float> out(x.rows, 1);
    kernels().screen.norms(Strips<float>(x).tile(), scales.as<float>().data(), out.data());
    const Matrix z =
        matrix_of(x.rows, d, [&](size_t i, size_t j) { return x[i][j] * scales[0][j]; });
    const auto squares = [&](size_t i, size_t) { return dot(z[i], z[i], d); };
    EXPECT_TRUE(agree(out.matrix(), matrix_of(x.rows, 1, squares), rounding<float>)) << "d " << d;
  }
}

TEST(ScreenKernel, Quadratic) {
  Draws draws;
  for (const size_t d : {1, 2, 3, 4, 5, 6, 7, 8, 13}) {
    const Matrix x = draws.matrix<float>(rows_of_strips<float>(2), d);
    const Matrix lower = draws.lower_triangle<float>(d);
    const Matrix slopes = draws.matrix<float>(1, d);
    Strips<float> out(x.rows, 2);
    kernels().screen.quadratic(Strips<float>(x).tile(), triangle_of<float>(lower).data(),
                               slopes.as<float>().data(), out.data(), {64, 10000});
    const Matrix product = applied(lower, x);
    const auto form = [&](size_t i, size_t line) {
      return line == 0 ? 0 : dot(x[i], product[i], d) + dot(x[i], slopes[0], d);
    };
    EXPECT_TRUE(agree(out.matrix(), matrix_of(x.rows, 2, form), rounding<float>)) << "d " << d;
  }
}

// Each row has a rival that is just inside or just outside the least lead that settles it.
TEST(ScreenKernel, MarkDoubtful) {
  constexpr ErrorBound bound{0.01F, 0.05F, 0.002F};
  const size_t n = rows_of_strips<float>(4);
  Draws draws;
  for (const size_t lines : {1, 2, 7}) {
    const Matrix offsets = draws.matrix<float>(1, lines);
    const Matrix norms = draws.matrix<float>(n, 1, 0, 50);
    const Matrix best = draws.matrix<float>(n, 1, -10, 10);
    Matrix scores = draws.matrix<float>(n, lines, -30, -20);
    std::vector<std::int32_t> index(n);
    std::vector<std::int32_t> expected(n);
    for (size_t i = 0; i < n; ++i) {
      const size_t winner = draws.bits() % lines;
      const bool is_close = lines > 1 && draws.bits() % 2 == 0;
      const Real lead = 2.1 * error_of(bound, best[i][0], norms[i][0]);
      scores[i][(winner + 1) % lines] = best[i][0] - lead * (is_close ? 0.999 : 1.001);
      scores[i][winner] = best[i][0];
      index[i] = i % 7 == 0 ? no_winner : static_cast<std::int32_t>(winner);
      expected[i] = is_close ? no_winner : index[i];
    }
    Strips<float> raw(matrix_of(
        n, lines, [&](size_t i, size_t k) { return -2 * (scores[i][k] - offsets[0][k]); }));
    kernels().screen.mark_doubtful(raw.tile(), {-0.5F, offsets.as<float>().data()}, bound,
                                   norms.as<float>().data(), best.as<float>().data(), index.data());
    EXPECT_EQ(index, expected) << "lines " << lines;
  }
}

TEST(ScreenKernel, MarkDoubtfulActions) {
  // In about a fifth of the rows the error passes 0.1, beyond which no lead is enough.
  constexpr ErrorBound bound{0.005F, 0.02F, 0.001F};
  constexpr float tail = 0.03F;
  const size_t n = rows_of_strips<float>(4);
  Draws draws;
  for (const size_t actions : {1, 2, 7}) {
    const Matrix norms = draws.matrix<float>(n, 1, 0, 60);
    const Matrix best = draws.matrix<float>(n, 1, -10, 10);
    const Matrix least = draws.matrix<float>(n, 1, -2, -0.5);
    // One more action is dominated, so it is no rival however small its regret.
    Matrix regrets = draws.matrix<float>(n, actions + 1, 10, 20);
    std::vector<float> offsets(actions + 1, 0);
    offsets.back() = -std::numeric_limits<float>::infinity();
    std::vector<std::int32_t> index(n);
    std::vector<std::int32_t> expected(n);
    for (size_t i = 0; i < n; ++i) {
      const size_t winner = draws.bits() % actions;
      const bool is_close = actions > 1 && draws.bits() % 2 == 0;
      const Real error = error_of(bound, best[i][0], norms[i][0]);
      const Real ceiling = tail - least[i][0] * (1 + 2.3 * error);
      regrets[i][(winner + 1) % actions] = ceiling * (is_close ? 0.9999 : 1.0001);
      regrets[i][winner] = regrets[i][actions] = -least[i][0];
      index[i] = i % 7 == 0 ? no_winner : static_cast<std::int32_t>(winner);
      expected[i] = is_close || error > 0.1 ? no_winner : index[i];
    }
    kernels().screen.mark_doubtful_actions(Strips<float>(regrets).tile(), offsets.data(), bound,
                                           tail, norms.as<float>().data(), best.as<float>().data(),
                                           least.as<float>().data(), index.data());
    EXPECT_EQ(index, expected) << "actions " << actions;
  }
}

// Returns the share of the work that the kernel should do.
double expect_abandoning(const RandomGaussians<float>& gaussians, const Matrix& x,
                         ErrorBound bound) {
  const size_t d = x.columns;
  const std::vector<std::int32_t> order = {1, 0, 3, 2};
  const std::vector<float> offsets = {0, -1, -0.25F, -3};
  Matrix expected{x.rows, order.size(), std::vector<Real>(x.rows * order.size())};
  std::vector<Real> floors(x.rows, -infinity);
  size_t work = 0;
  for (const size_t k : order) {
    const Matrix z = gaussians.whitened(x, k);
    for (const size_t end : panel_ends(d)) {
      bool contends = false;
      for (size_t i = 0; i < x.rows; ++i) {
        expected[i][k] = dot(z[i], z[i], end);
        const Real score = offsets[k] - expected[i][k] / 2;
        contends = contends || score >= floors[i];
        if (end == d) floors[i] = std::max(floors[i], score - 2.1 * error_of(bound, score, 0));
      }
      if (contends && end < d) continue;
      work += end * (end + 3);
      break;
    }
  }
  Strips<float> out(x.rows, order.size());
  const double share = kernels().screen.abandoning_distances(
      Strips<float>(x).tile(), gaussians.packed(), order.data(), {-0.5F, offsets.data()}, bound,
      Strips<float>(x.rows, d).data(), out.data());
  EXPECT_TRUE(agree(out.matrix(), expected, rounding<float>));
  const double plain = static_cast<double>(work) / static_cast<double>(order.size() * d * (d + 3));
  EXPECT_DOUBLE_EQ(share, plain);
  return plain;
}

TEST(ScreenKernel, AbandoningDistances) {
  const size_t n = rows_of_strips<float>(1);
  Draws draws;
  for (const size_t d : {1, 4, 9, 10, 11, 16}) {
    SCOPED_TRACE(testing::Message() << "d " << d);
    const RandomGaussians<float> gaussians(draws, CovarianceType::full, false, 4, d);
    const Matrix x = matrix_of(n, d, [&](size_t, size_t j) {
      return static_cast<float>(gaussians.means[0][j] + draws.uniform(-0.05, 0.05));
    });
    const double share = expect_abandoning(gaussians, x, {0.01F, 0.01F, 0});
    // The rows are all near one class, so the test does reach the abandoning of others.
    EXPECT_EQ(share<1, d> panel_rows);
    expect_abandoning(gaussians, x, {0.01F, 2, 0});
    // One row, in any of the strip's vectors, is enough to keep its class in contention.
    for (const size_t stray : {size_t{0}, n / 2, n - 1}) {
      Matrix mixed = x;
      std::copy_n(gaussians.means[3], d, mixed[stray]);
      expect_abandoning(gaussians, mixed, {0.01F, 0.01F, 0});
    }
  }
}

}  // namespace
}  // namespace fastbayes::detail::tests
