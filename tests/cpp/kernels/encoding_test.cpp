// These tests check the reading of a column, and compare interpolation between knots with a plain
// search.
#include <cstdint>
#include <limits>

#include "layouts.hpp"

namespace fastbayes::detail::tests {
namespace {

template <class T>
Source column_source(const std::vector<T>& items, ScalarType type, size_t rows, size_t step) {
  const auto bytes = static_cast<std::ptrdiff_t>(step * sizeof(T));
  return {reinterpret_cast<const char*>(items.data()), type, rows, 1, bytes, sizeof(T)};
}

TEST(EncodingKernels, ReadColumnConvertsAnyStrideAndFindsWhatIsNotFinite) {
  for (const size_t step : {size_t{1}, size_t{3}}) {
    for (size_t rows = 1; rows < 40; ++rows) {
      std::vector<std::int16_t> integers(rows * step);
      for (size_t at = 0; at < integers.size(); ++at)
        integers[at] = static_cast<std::int16_t>(9 - at);
      std::vector<double> out(rows + 1, 0.5);
      EXPECT_TRUE(kernels().encoding.read_column(
          column_source(integers, ScalarType::int16, rows, step), out.data()));
      for (size_t i = 0; i < rows; ++i) EXPECT_EQ(out[i], integers[i * step]);
      EXPECT_EQ(out[rows], 0.5);
      using Limits = std::numeric_limits<double>;
      for (const double odd : {Limits::lowest(), -Limits::infinity(), Limits::quiet_NaN()}) {
        std::vector<double> reals(rows * step, 1.0);
        reals[(rows - 1) * step] = odd;
        EXPECT_EQ(kernels().encoding.read_column(
                      column_source(reals, ScalarType::float64, rows, step), out.data()),
                  std::isfinite(odd));
      }
    }
  }
}

TEST(EncodingKernels, InterpolateIsLinearBetweenKnotsAndConstantOutside) {
  for (size_t count = 1; count <= most_knots; ++count) {
    Polyline line{};
    line.count = count;
    // Knot i is at i^2, and has the value (-1)^i i.
    for (size_t i = 0; i < most_knots; ++i) {
      const auto at = static_cast<double>(i);
      line.knots[i] = i < count ? at * at : std::numeric_limits<double>::infinity();
      line.values[i] = i % 2 == 0 ? at : -at;
      line.slopes[i] = i % 2 == 0 ? -1 : 1;
    }
    std::vector<double> x = {-1e308, 1e308};
    for (int quarter = -5; quarter < 950; ++quarter) x.push_back(quarter / 4.0);
    std::vector<double> out(x.size());
    kernels().encoding.interpolate(line, x.data(), x.size(), out.data());
    for (size_t i = 0; i < x.size(); ++i) {
      const double inside = std::clamp(x[i], 0.0, line.knots[count - 1]);
      const double knot = std::floor(std::sqrt(inside));
      const double sign = std::fmod(knot, 2.0) == 0 ? 1 : -1;
      EXPECT_EQ(out[i], sign * (knot - (inside - knot * knot))) << count << " knots, at " << x[i];
      double alone = 0;
      kernels().encoding.interpolate(line, &x[i], 1, &alone);
      EXPECT_EQ(alone, out[i]);
    }
  }
}

}  // namespace
}  // namespace fastbayes::detail::tests
