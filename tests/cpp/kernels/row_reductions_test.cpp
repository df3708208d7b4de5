// These tests check the kernels that take one row's raw scores to its winner and odds.
#include "layouts.hpp"

namespace fastbayes::detail::tests {
namespace {

// Whole quarters, so that ties are common and scores are exact.
Matrix quarter_row(Draws& draws, size_t count, size_t most) {
  return matrix_of(1, count, [&](size_t, size_t) { return (draws.bits() % (4 * most)) / 4.0L; });
}

// The spare numbers would win, if they were taken for scores.
template <class T = double>
std::vector<T> with_spare(const Matrix& row) {
  std::vector<T> values = row.as<T>();
  values.resize(values.size() + spare_numbers, std::numeric_limits<T>::max());
  return values;
}

Matrix first_of(std::vector<double> values, size_t count) {
  values.resize(count);
  return as_matrix(values, count);
}

TEST(RowReduction, Widen) {
  Draws draws;
  for (const size_t count : {1, 8, 19}) {
    const Matrix row = draws.matrix<float>(1, count);
    std::vector<double> out = unwritten<double>(count + spare_numbers);
    kernels().row.widen(with_spare<float>(row).data(), count, out.data());
    EXPECT_TRUE(agree(first_of(out, count), row));
  }
}

TEST(RowReduction, RankTakesTheFirstOfTheGreatest) {
  Draws draws;
  for (size_t count = 1; count <= 40; ++count) {
    const Matrix raw = quarter_row(draws, count, 1);
    const Matrix offsets = quarter_row(draws, count, 1);
    const Matrix scores =
        matrix_of(1, count, [&](size_t, size_t k) { return offsets[0][k] - 8 * raw[0][k]; });
    const Real* best = std::max_element(scores[0], scores[0] + count);
    std::vector<double> values = with_spare(raw);
    const Lead lead =
        kernels().row.rank(values.data(), count, {-8, offsets.as<double>().data()}, values.data());
    EXPECT_TRUE(agree(first_of(values, count), scores));
    EXPECT_EQ(lead.index, best - scores[0]);
    EXPECT_EQ(lead.score, *best);
    EXPECT_TRUE(lead.is_moderate);
  }
}

TEST(RowReduction, RankFindsAnyImmoderateScore) {
  constexpr size_t count = 11;
  const std::vector<double> zeros(count);
  for (const Real bad : {not_a_number, infinity, -infinity, Real{2e307}, Real{-2e307}}) {
    for (size_t place = 0; place < count; ++place) {
      std::vector<double> raw(count + spare_numbers);
      raw[place] = static_cast<double>(bad);
      const Lead lead = kernels().row.rank(raw.data(), count, {1, zeros.data()}, raw.data());
      EXPECT_FALSE(lead.is_moderate);
      EXPECT_LT(static_cast<size_t>(lead.index), count);
    }
  }
}

TEST(RowReduction, Exponentiate) {
  Draws draws;
  for (const size_t count : {1, 2, 8, 19}) {
    const Matrix scores = quarter_row(draws, count, 200);
    const Real* best = std::max_element(scores[0], scores[0] + count);
    const Matrix log_ratios =
        matrix_of(1, count, [&](size_t, size_t k) { return scores[0][k] - *best; });
    const Matrix expected =
        matrix_of(1, count, [&](size_t, size_t k) { return std::exp(log_ratios[0][k]); });
    const auto winner = static_cast<size_t>(best - scores[0]);
    Real others = 0;
    for (size_t k = 0; k < count; ++k) others += k != winner ? expected[0][k] : 0;

    std::vector<double> values = with_spare(scores);
    std::vector<double> odds = unwritten<double>(values.size());
    const Lead lead{static_cast<std::int32_t>(winner), true, static_cast<double>(*best)};
    const double sum = kernels().row.exponentiate(values.data(), count, lead, odds.data());
    EXPECT_TRUE(agree(first_of(values, count), log_ratios));
    EXPECT_TRUE(agree(first_of(odds, count), expected, 8 * epsilon<double>, 0));
    EXPECT_TRUE(agree({1, 1, {sum}}, {1, 1, {others}}, 8 * epsilon<double>, 1e-300));
  }
}

TEST(RowReduction, SumGroups) {
  const std::vector<std::uint32_t> starts = {0, 3, 4, 6, 11};
  const std::vector<std::uint32_t> members = {9, 0, 4, 7, 2, 10, 1, 3, 5, 6, 8};
  Draws draws;
  Matrix scores = quarter_row(draws, members.size(), 9);
  // One group has a member that cannot be, and another has only such members.
  scores[0][0] = scores[0][2] = scores[0][10] = -infinity;
  const Matrix expected = matrix_of(1, 4, [&](size_t, size_t k) {
    Real sum = 0;
    for (size_t i = starts[k]; i < starts[k + 1]; ++i) sum += std::exp(scores[0][members[i]]);
    return std::log(sum);
  });
  std::vector<double> out = unwritten<double>(4 + spare_numbers);
  kernels().row.sum_groups(with_spare(scores).data(), {4, starts.data(), members.data()},
                           with_spare(scores).data(), out.data());
  EXPECT_TRUE(agree(first_of(out, 4), expected, 8 * epsilon<double>));
}

}  // namespace
}  // namespace fastbayes::detail::tests
