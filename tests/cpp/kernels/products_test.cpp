// These tests check matrix products and squared distances on tiles.
#include "layouts.hpp"

namespace fastbayes::detail::tests {
namespace {

// A prefetch changes no result and never faults, so the next tile may lie at any address.
constexpr Upcoming nowhere{64, 10000};

template <class T>
void expect_tile_distances(CovarianceType type) {
  Draws draws;
  // The features leave every remainder of a panel, and the counts every size of a group of classes.
  const size_t sizes[][2] = {{1, 1}, {2, 11}, {3, 4}, {4, 7}, {5, 2},
                             {6, 5}, {7, 3},  {8, 1}, {13, 2}};
  for (const auto& [d, count] : sizes) {
    for (const bool shared : {false, true}) {
      const RandomGaussians<T> gaussians(draws, type, shared, count, d);
      const Matrix x = draws.matrix<T>(rows_of_strips<T>(shared ? 1 : 2), d);
      Strips<T> out(x.rows, count);
      tile_distances(tile_kernels<T>(), type, Strips<T>(x).tile(), gaussians.packed(),
                     Strips<T>(x.rows, d).data(), out.data(), nowhere);
      EXPECT_TRUE(agree(out.matrix(), gaussians.squared_distances(x), rounding<T>))
          << "d " << d << ", K " << count << ", shared " << shared;
    }
  }
}

TYPED_TEST(TileKernel, FullDistances) { expect_tile_distances<TypeParam>(CovarianceType::full); }

TYPED_TEST(TileKernel, DiagonalDistances) {
  expect_tile_distances<TypeParam>(CovarianceType::diag);
}

TYPED_TEST(TileKernel, SphericalDistances) {
  expect_tile_distances<TypeParam>(CovarianceType::spherical);
}

TYPED_TEST(TileKernel, TriangularProduct) {
  using T = TypeParam;
  Draws draws;
  for (const size_t d : {1, 2, 3, 4, 5, 6, 7, 8, 13}) {
    const Matrix lower = draws.lower_triangle<T>(d);
    const Matrix x = draws.matrix<T>(rows_of_strips<T>(2), d);
    Strips<T> out(x.rows, d);
    tile_kernels<T>().triangular_product(Strips<T>(x).tile(), triangle_of<T>(lower).data(),
                                         out.data());
    EXPECT_TRUE(agree(out.matrix(), applied(lower, x), rounding<T>)) << "d " << d;
  }
}

TYPED_TEST(TileKernel, DiagonalProduct) {
  using T = TypeParam;
  Draws draws;
  for (const size_t d : {1, 5}) {
    const Matrix scales = draws.matrix<T>(1, d);
    const Matrix x = draws.matrix<T>(rows_of_strips<T>(2), d);
    Strips<T> out(x.rows, d);
    tile_kernels<T>().diagonal_product(Strips<T>(x).tile(), scales.as<T>().data(), out.data());
    const auto scaled = [&](size_t i, size_t j) { return x[i][j] * scales[0][j]; };
    EXPECT_TRUE(agree(out.matrix(), matrix_of(x.rows, d, scaled), epsilon<T>)) << "d " << d;
  }
}

template <class T>
void expect_product(Draws& draws, size_t d, size_t lines, bool first_is_zero) {
  Matrix a = draws.matrix<T>(lines, d);
  if (first_is_zero) std::fill_n(a[0], d, 0);
  const Matrix x = draws.matrix<T>(rows_of_strips<T>(2), d);
  Strips<T> out(x.rows, lines);
  tile_kernels<T>().product(Strips<T>(x).tile(), panels_of<T>(a).data(), first_is_zero, out.tile(),
                            nowhere);
  EXPECT_TRUE(agree(out.matrix(), applied(a, x), rounding<T>))
      << "d " << d << ", lines " << lines << ", first is zero " << first_is_zero;
}

TYPED_TEST(TileKernel, Product) {
  Draws draws;
  for (const bool first_is_zero : {false, true}) {
    for (const size_t lines : {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 19}) {
      for (const size_t d : {1, 6}) expect_product<TypeParam>(draws, d, lines, first_is_zero);
    }
    expect_product<TypeParam>(draws, features_per_run + 1, least_lines_for_runs, first_is_zero);
  }
}

TYPED_TEST(TileKernel, ProductInRuns) {
  Draws draws;
  expect_product<TypeParam>(draws, 2 * features_per_run + 3, least_lines_for_runs + 1, false);
  // This spans two of the kernel's bands of 128 lines.
  expect_product<TypeParam>(draws, features_per_run + 1, 139, false);
}

// Runs a kernel on two strips, less each number of spare rows. The other rows must keep their bits.
template <class T, class Kernel>
void expect_same_bits_with_spare_rows(const Matrix& x, size_t lines, Kernel kernel) {
  const auto results = [&](size_t spare_rows) {
    Strips<T> in(x);
    Strips<T> out(x.rows, lines);
    kernel(Tile<T>{in.data(), 2, x.columns, spare_rows}, out.tile());
    return out.matrix();
  };
  const Matrix whole = results(0);
  const size_t lanes = tile_kernels<T>().vector_rows;
  for (const size_t spare_rows : {lanes - 1, lanes, 2 * lanes, 3 * lanes - 1}) {
    const Matrix found = results(spare_rows);
    const size_t needed = (x.rows - spare_rows) * lines;
    EXPECT_TRUE(std::equal(whole[0], whole[0] + needed, found[0])) << spare_rows;
    EXPECT_TRUE(std::all_of(found.values.begin(), found.values.end(),
                            [](Real value) { return std::isfinite(value); }));
  }
}

TYPED_TEST(TileKernel, SpareRowsChangeNoOtherRow) {
  using T = TypeParam;
  const TileKernels<T>& tile = tile_kernels<T>();
  constexpr size_t lines = 21;
  Draws draws;
  for (const size_t d : {size_t{5}, features_per_run + 2}) {
    const Matrix x = draws.matrix<T>(rows_of_strips<T>(2), d);
    const std::vector<T> panels = panels_of<T>(draws.matrix<T>(lines, d));
    expect_same_bits_with_spare_rows<T>(x, lines, [&](Tile<T> in, Tile<T> out) {
      tile.product(in, panels.data(), false, out, nowhere);
    });
    const RandomGaussians<T> gaussians(draws, CovarianceType::diag, false, 7, d);
    expect_same_bits_with_spare_rows<T>(x, 7, [&](Tile<T> in, Tile<T> out) {
      tile.diagonal_distances(in, gaussians.packed(), out.data, nowhere);
    });
  }
}

}  // namespace
}  // namespace fastbayes::detail::tests
