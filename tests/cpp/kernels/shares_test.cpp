// These tests compare the shares of the log-odds with their formula in plain loops.
#include "layouts.hpp"

namespace fastbayes::detail::tests {
namespace {

// Three Gaussians, of which the first two make up the first class.
class ThreeGaussians {
 public:
  ThreeGaussians(size_t d, Curvature curvature) : pulls_(draws_.matrix<double>(3, d)) {
    for (size_t m = 0; m < 3; ++m) {
      const Matrix drawn = draws_.lower_triangle<double>(d);
      const Matrix w = matrix_of(d, d, [&](size_t i, size_t j) {
        const bool is_kept =
            curvature == Curvature::full || (curvature == Curvature::diagonal && i == j);
        return is_kept ? drawn[i][j] : 0;
      });
      precisions_.push_back(applied(transposed(w), transposed(w)));
      const auto kept = [&](std::vector<double> numbers) {
        return numbers_.emplace_back(std::move(numbers)).data();
      };
      const double responsibility = m == 0 ? 0.25 : m == 1 ? 0.75 : 1;
      gaussians.push_back(
          {kept({pulls_[m], pulls_[m] + d}),
           kept(matrix_of(1, d, [&](size_t, size_t j) { return w[j][j] * w[j][j] / 2; })
                    .as<double>()),
           kept(triangle_of<double>(w)),
           kept(triangle_of<double>(
               matrix_of(d, d, [&](size_t i, size_t j) { return w[d - 1 - j][d - 1 - i]; }))),
           responsibility, std::log(responsibility)});
    }
  }

  Real share(const Real* v, size_t j) const {
    const Real first = 0.25 * std::exp(change(0, v));
    const Real second = 0.75 * std::exp(change(1, v));
    const auto mean = [](Real a, Real b) { return (a - b) / std::log(a / b); };
    const Real of_first = mean(first / (first + second), 0.25);
    const Real of_second = mean(second / (first + second), 0.75);
    return (of_first * own_share(0, v, j) + of_second * own_share(1, v, j)) /
               (of_first + of_second) -
           own_share(2, v, j);
  }

  std::vector<SharesGaussian> gaussians;

 private:
  Real own_share(size_t m, const Real* v, size_t j) const {
    return v[j] * (pulls_[m][j] - dot(precisions_[m][j], v, pulls_.columns) / 2);
  }
  Real change(size_t m, const Real* v) const {
    Real sum = 0;
    for (size_t j = 0; j < pulls_.columns; ++j) sum += own_share(m, v, j);
    return sum;
  }

  Draws draws_;
  Matrix pulls_;
  std::vector<Matrix> precisions_;
  std::vector<std::vector<double>> numbers_;
};

void expect_shares(size_t d, Curvature curvature, bool is_one_row) {
  const ThreeGaussians given(d, curvature);
  const size_t n = rows_of_strips<double>(is_one_row ? 1 : 2);
  const Matrix drawn = Draws().matrix<double>(n, d);
  Matrix v = matrix_of(n, d, [&](size_t i, size_t j) { return drawn[is_one_row ? 0 : i][j]; });
  // The first column has one feature, and the second all the others.
  const std::vector<size_t> starts = {0, 1, d};
  const SharesJob job{given.gaussians.data(), 2, 1, curvature, 0.5, starts.data(), 2, is_one_row};
  const Matrix expected = matrix_of(n, 2, [&](size_t i, size_t column) {
    Real sum = 0;
    for (size_t j = starts[column]; j < starts[column + 1]; ++j) sum += given.share(v[i], j);
    return sum / 2;
  });
  std::vector<double> room =
      unwritten<double>(rows_of_strips<double>(curvature == Curvature::full ? 3 + 4 * d : 3));
  Strips<double> out(n, 2);
  EXPECT_TRUE(kernels().shares(Strips<double>(v).tile(), job, room.data(), out.data()));
  EXPECT_TRUE(agree(out.matrix(), expected, 1e-10));
  v[n - 1][d - 1] = infinity;
  EXPECT_FALSE(kernels().shares(Strips<double>(v).tile(), job, room.data(), out.data()));
}

TEST(SharesKernel, AveragesEachComponentsSharesByLogarithmicMeans) {
  for (const Curvature curvature : {Curvature::shared, Curvature::diagonal, Curvature::full}) {
    for (size_t d = 1; d < 20; ++d) {
      SCOPED_TRACE(testing::Message() << d << " features, kind " << static_cast<int>(curvature));
      expect_shares(d, curvature, false);
      expect_shares(d, curvature, true);
    }
  }
}

}  // namespace
}  // namespace fastbayes::detail::tests
