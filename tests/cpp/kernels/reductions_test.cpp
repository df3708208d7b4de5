// These tests check the kernels that take a tile of raw scores to its winners and posteriors.
#include "layouts.hpp"

namespace fastbayes::detail::tests {
namespace {

// Raw scores and offsets are whole quarters. So ties are common, and scores are exact, which leaves
// only the rounding of the exponential and the logarithm.
template <class T>
struct RandomScores {
  RandomScores(Draws& draws, size_t lines, size_t most)
      : raw(quarters(draws, rows_of_strips<T>(2), lines, most)),
        offsets(quarters(draws, 1, lines, 2).template as<T>()) {}

  static Matrix quarters(Draws& draws, size_t rows, size_t lines, size_t most) {
    return matrix_of(rows, lines,
                     [&](size_t, size_t) { return (draws.bits() % (4 * most)) / 4.0L; });
  }

  Affine<T> affine() const { return {T{-0.5}, offsets.data()}; }
  Matrix scores() const {
    return matrix_of(raw.rows, raw.columns,
                     [&](size_t i, size_t k) { return offsets[k] - raw[i][k] / 2; });
  }

  Matrix raw;
  std::vector<T> offsets;
};

template <class T>
struct Winners {
  explicit Winners(const Matrix& scores) : index(scores.rows), best(scores.rows) {
    for (size_t i = 0; i < scores.rows; ++i) {
      const Real* first = std::max_element(scores[i], scores[i] + scores.columns);
      index[i] = static_cast<std::int32_t>(first - scores[i]);
      best[i] = static_cast<T>(*first);
    }
  }

  std::vector<std::int32_t> index;
  std::vector<T> best;
};

TYPED_TEST(TileKernel, Affine) {
  using T = TypeParam;
  Draws draws;
  for (const size_t lines : {1, 5}) {
    const RandomScores<T> given(draws, lines, 100);
    Strips<T> strips(given.raw);
    tile_kernels<T>().affine(strips.tile(), given.affine());
    EXPECT_TRUE(agree(strips.matrix(), given.scores())) << "lines " << lines;
  }
}

TYPED_TEST(TileKernel, ArgmaxTakesTheFirstOfTheGreatest) {
  using T = TypeParam;
  Draws draws;
  for (const size_t lines : {1, 2, 3, 17}) {
    const RandomScores<T> given(draws, lines, 2);
    const Winners<T> expected(given.scores());
    std::vector<std::int32_t> index(given.raw.rows, -2);
    std::vector<T> best = unwritten<T>(given.raw.rows);
    EXPECT_TRUE(tile_kernels<T>().argmax(Strips<T>(given.raw).tile(), given.affine(), index.data(),
                                         best.data()));
    EXPECT_EQ(index, expected.index);
    EXPECT_EQ(best, expected.best);
  }
}

TYPED_TEST(TileKernel, ArgmaxRanksEveryRowThatIsNotSpare) {
  using T = TypeParam;
  Draws draws;
  const RandomScores<T> given(draws, 17, 2);
  const Winners<T> expected(given.scores());
  Strips<T> strips(given.raw);
  Tile<T> tile = strips.tile();
  for (; tile.spare_rows < tile_kernels<T>().strip_rows; ++tile.spare_rows) {
    std::vector<std::int32_t> index(given.raw.rows, -2);
    std::vector<T> best = unwritten<T>(given.raw.rows);
    EXPECT_TRUE(tile_kernels<T>().argmax(tile, given.affine(), index.data(), best.data()));
    for (size_t row = 0; row < given.raw.rows - tile.spare_rows; ++row) {
      ASSERT_EQ(index[row], expected.index[row]) << "with spare rows: " << tile.spare_rows;
      ASSERT_EQ(best[row], expected.best[row]) << "with spare rows: " << tile.spare_rows;
    }
  }
}

TYPED_TEST(TileKernel, ArgmaxFindsABadScoreInAnyLane) {
  using T = TypeParam;
  Draws draws;
  const RandomScores<T> given(draws, 4, 2);
  const Winners<T> winners(given.scores());
  for (size_t row = 0; row < given.raw.rows; ++row) {
    Matrix raw = given.raw;
    raw[row][row % 4] = row % 3 == 0 ? not_a_number : row % 3 == 1 ? infinity : -infinity;
    std::vector<std::int32_t> index(raw.rows, -2);
    EXPECT_FALSE(tile_kernels<T>().argmax(Strips<T>(raw).tile(), given.affine(), index.data(),
                                          unwritten<T>(raw.rows).data()));
    std::vector<std::int32_t> expected = winners.index;
    expected[row] = no_winner;
    ASSERT_EQ(index, expected);
  }
}

template <class T>
void expect_softmax(const RandomScores<T>& given, Softmax result) {
  const Matrix scores = given.scores();
  const Winners<T> winners(scores);
  Matrix expected = scores;
  Matrix log_totals = as_matrix(winners.best, 1);
  for (size_t i = 0; i < scores.rows; ++i) {
    // The winner's 1 is left out of the sum, in which it would drown the others.
    Real others = 0;
    for (size_t k = 0; k < scores.columns; ++k) {
      expected[i][k] -= winners.best[i];
      if (static_cast<std::int32_t>(k) != winners.index[i]) others += std::exp(expected[i][k]);
    }
    log_totals[i][0] += std::log1p(others);
    for (size_t k = 0; k < scores.columns; ++k) {
      if (result != Softmax::odds) expected[i][k] -= std::log1p(others);
      if (result != Softmax::log_posteriors) expected[i][k] = std::exp(expected[i][k]);
    }
  }
  Strips<T> strips(given.raw);
  std::vector<T> best = winners.best;
  tile_kernels<T>().softmax(strips.tile(), given.affine(), winners.index.data(), best.data(),
                            result);
  if (result == Softmax::log_total) {
    EXPECT_TRUE(agree(as_matrix(best, 1), log_totals, 8 * epsilon<T>));
  } else {
    // Even the least probabilities keep their digits, down to where T underflows.
    EXPECT_TRUE(agree(strips.matrix(), expected, 8 * epsilon<T>, std::numeric_limits<T>::min()));
  }
}

TYPED_TEST(TileKernel, Softmax) {
  Draws draws;
  for (const Softmax result :
       {Softmax::odds, Softmax::posteriors, Softmax::log_posteriors, Softmax::log_total}) {
    for (const size_t lines : {1, 2, 7}) {
      for (const size_t most : {4, 250, 2000}) {
        SCOPED_TRACE(testing::Message() << "result " << static_cast<int>(result) << ", lines "
                                        << lines << ", raw scores up to " << most);
        expect_softmax(RandomScores<TypeParam>(draws, lines, most), result);
      }
    }
  }
}

TYPED_TEST(TileKernel, SumGroups) {
  using T = TypeParam;
  const std::vector<std::uint32_t> starts = {0, 2, 3, 7};
  const std::vector<std::uint32_t> members = {5, 0, 3, 6, 1, 2, 4};
  Draws draws;
  for (const Groups groups :
       {Groups{3, starts.data(), members.data()}, Groups{7, nullptr, nullptr}}) {
    for (const size_t most : {4, 60, 1000}) {
      RandomScores<T> given(draws, members.size(), most);
      given.raw[1][3] = not_a_number;
      given.raw[given.raw.rows - 1][2] = infinity;
      const Matrix scores = given.scores();
      const Matrix expected = matrix_of(scores.rows, groups.count, [&](size_t i, size_t k) {
        const auto term = [&](size_t line) {
          return std::isfinite(scores[i][line]) ? std::exp(scores[i][line]) : not_a_number;
        };
        if (groups.starts == nullptr) return 0.75 * std::log(term(k));
        Real sum = 0;
        for (size_t at = starts[k]; at < starts[k + 1]; ++at) sum += term(members[at]);
        return 0.75 * std::log(sum);
      });
      Strips<T> out(scores.rows, groups.count);
      tile_kernels<T>().sum_groups(Strips<T>(given.raw).tile(), given.affine(), groups, T{0.75},
                                   out.data());
      EXPECT_TRUE(agree(out.matrix(), expected, 8 * epsilon<T>))
          << groups.count << " groups, raw scores up to " << most;
    }
  }
}

TYPED_TEST(TileKernel, SquareRoot) {
  using T = TypeParam;
  Draws draws;
  for (const size_t count : {1, 3, 16, 67}) {
    const Matrix x = draws.matrix<T>(count, 1, 0, 100);
    std::vector<T> values = x.as<T>();
    tile_kernels<T>().square_root(values.data(), count);
    const auto root = [&](size_t i, size_t) { return std::sqrt(x[i][0]); };
    EXPECT_TRUE(agree(as_matrix(values, 1), matrix_of(count, 1, root), epsilon<T>));
  }
}

TEST(IndexKernel, WidenIndices) {
  Draws draws;
  for (const size_t count : {1, 3, 16, 67}) {
    std::vector<std::int32_t> indices(count);
    for (std::int32_t& index : indices) index = static_cast<std::int32_t>(draws.bits());
    // The caller's output need not be aligned.
    std::vector<char> bytes(1 + count * sizeof(std::int64_t), 'x');
    kernels().widen_indices(indices.data(), count, &bytes[1]);
    std::vector<std::int64_t> wide(count);
    std::memcpy(wide.data(), &bytes[1], bytes.size() - 1);
    EXPECT_EQ(wide, std::vector<std::int64_t>(indices.begin(), indices.end()));
  }
}

}  // namespace
}  // namespace fastbayes::detail::tests
