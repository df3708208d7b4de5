// These tests check the transposition of the caller's rows into strips, and back.
#include "layouts.hpp"

namespace fastbayes::detail::tests {
namespace {

TYPED_TEST(TileKernel, Load) {
  using T = TypeParam;
  const size_t strip = rows_of_strips<T>(1);
  Draws draws;
  for (const size_t d : {1, 2, 3, 4, 7, 9}) {
    const std::vector<T> centre = draws.matrix<T>(1, d).template as<T>();
    for (const size_t n : {size_t{1}, strip - 1, strip, 2 * strip + strip / 3 + 1}) {
      for_each_source<T>(draws, n, d, [&](const Matrix& x, const Source& source) {
        std::vector<T> staging = unwritten<T>(strip * d);
        Strips<T> out(round_up(n, strip), d);
        tile_kernels<T>().load(source, centre.data(), staging.data(), out.data());
        ASSERT_TRUE(agree(out.matrix(), matrix_of(round_up(n, strip), d, [&](size_t i, size_t j) {
                            return static_cast<T>(x[std::min(i, n - 1)][j]) - centre[j];
                          })));
      });
    }
  }
}

TYPED_TEST(TileKernel, Blank) {
  using T = TypeParam;
  Draws draws;
  for (const size_t d : {1, 5}) {
    const std::vector<T> centre = draws.matrix<T>(1, d).template as<T>();
    const Matrix x =
        matrix_of(rows_of_strips<T>(2), d, [&](size_t, size_t) { return draws.bits() % 5; });
    Strips<T> strips(x);
    tile_kernels<T>().blank(strips.tile(), 1, 3, centre.data());
    EXPECT_TRUE(agree(strips.matrix(), matrix_of(x.rows, d, [&](size_t i, size_t j) {
                        const auto value = static_cast<T>(x[i][j]);
                        return value == 1 || value == 3 ? not_a_number : value - centre[j];
                      })));
  }
}

TYPED_TEST(TileKernel, Store) {
  using T = TypeParam;
  const size_t strip = rows_of_strips<T>(1);
  Draws draws;
  for (const size_t lines : {1, 2, 3, 4, 5, 8, 11}) {
    for (const size_t n : {size_t{1}, strip - 1, strip, 2 * strip + strip / 3 + 1}) {
      const Matrix x = draws.matrix<T>(round_up(n, strip), lines);
      std::vector<T> out = unwritten<T>(n * lines);
      tile_kernels<T>().store(Strips<T>(x).tile(), n, out.data());
      EXPECT_TRUE(agree(as_matrix(out, lines),
                        matrix_of(n, lines, [&](size_t i, size_t j) { return x[i][j]; })))
          << "n " << n << ", lines " << lines;
    }
  }
}

}  // namespace
}  // namespace fastbayes::detail::tests
