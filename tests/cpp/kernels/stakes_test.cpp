// These tests compare the risks under costs that grow with amounts with each row's own table of
// costs.
#include <array>
#include <limits>

#include "layouts.hpp"
#include "support/rows.hpp"

namespace fastbayes::detail::tests {
namespace {

constexpr std::array<size_t, 2> amount_columns = {2, 0};

// `amounts` has three columns, and may have fewer rows than the odds.
template <class T>
std::pair<Matrix, Weighed<T>> weighed_stakes(const Matrix& odds, const Matrix& costs,
                                             const MatrixView& amounts) {
  Strips<T> out(odds.rows, costs.rows);
  std::vector<T> room(2 * odds.rows);
  const Weighed<T> seen = tile_kernels<T>().weigh_stakes(
      Strips<T>(odds).tile(), source_of(amounts, 0, amounts.rows()),
      {amount_columns.data(), 2, 100, -7, 9}, panels_of<T>(costs).data(), room.data(), out.tile());
  return {out.matrix(), seen};
}

TYPED_TEST(TileKernel, WeighStakesTakesEachSignOfEachAmountApart) {
  using T = TypeParam;
  constexpr size_t classes = 3;
  const size_t n = rows_of_strips<T>(2);
  Draws draws;
  for (size_t actions = 1; actions < 10; ++actions) {
    const Matrix odds = draws.matrix<T>(n, classes, 0, 1);
    const Matrix costs = draws.matrix<T>(actions, 5 * classes);
    const Matrix x = draws.matrix<T>(n - 1, 3, actions % 2 == 0 ? -3 : 0, 2);
    Real greatest = 0;
    const Matrix stakes = matrix_of(n, 5 * classes, [&](size_t i, size_t line) {
      if (line < classes) return odds[i][line];
      const size_t term = line / classes - 1;
      const Real amount = x[std::min(i, n - 2)][amount_columns[term / 2]];
      greatest = std::max(greatest, std::abs(amount));
      return odds[i][line % classes] * std::max<Real>(term % 2 == 0 ? amount : -amount, 0);
    });
    const std::vector<T> by_rows = x.as<T>();
    const std::vector<double> by_columns = transposed(x).as<double>();
    for (const MatrixView& rows :
         {MatrixView(by_rows, 3),
          MatrixView(by_columns.data(), n - 1, 3, 1, static_cast<std::ptrdiff_t>(n - 1))}) {
      const auto [found, seen] = weighed_stakes<T>(odds, costs, rows);
      EXPECT_TRUE(agree(found, applied(costs, stakes), rounding<T>));
      EXPECT_TRUE(seen.are_amounts_usable);
      EXPECT_EQ(seen.greatest_amount, greatest);
    }
  }
}

TYPED_TEST(TileKernel, WeighStakesShowsUnusableAmountsAndFaintPairs) {
  using T = TypeParam;
  const size_t n = rows_of_strips<T>(2);
  const Matrix odds = matrix_of(n, 1, [](size_t, size_t) { return 1; });
  // The first action costs nothing, and the second the amount of column 0.
  const Matrix costs = as_matrix<int>({0, 0, 0, 0, 0, 0, 0, 0, 1, 0}, 5);
  for (size_t row = 0; row < n; row += 5) {
    for (const T amount : {T{1}, T{0}, T{-101}, T{-7}, T{9}, std::numeric_limits<T>::quiet_NaN()}) {
      std::vector<T> x(3 * n, 2);
      x[3 * row] = amount;
      const auto [found, seen] = weighed_stakes<T>(odds, costs, {x, 3});
      const bool is_usable = amount == 0 || amount == 1;
      EXPECT_EQ(seen.are_amounts_usable, is_usable);
      EXPECT_EQ(std::isnan(found[row][0]), !is_usable);
      EXPECT_EQ(found[(row + 1) % n][1], 2);
      EXPECT_TRUE(!is_usable || seen.has_faint_pairs == (amount == 0));
    }
  }
}

}  // namespace
}  // namespace fastbayes::detail::tests
