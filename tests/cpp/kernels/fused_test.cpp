// These tests check the kernel that takes the caller's rows to their winners in one pass, under the
// linear form.
#include "layouts.hpp"

namespace fastbayes::detail::tests {
namespace {

template <class T>
void expect_fused(Draws& draws, size_t d, size_t classes, bool has_bad_row) {
  SCOPED_TRACE(testing::Message() << "d " << d << ", K " << classes);
  const TileKernels<T>& tile = tile_kernels<T>();
  const size_t n = rows_of_strips<T>(2);
  Matrix x = draws.matrix<T>(n, d);
  if (has_bad_row) x[draws.bits() % n][d - 1] = not_a_number;
  Matrix slopes = draws.matrix<T>(classes, d);
  std::fill_n(slopes[0], d, 0);
  const Matrix centre = draws.matrix<T>(1, d);
  const std::vector<T> rows = x.as<T>();
  const std::vector<T> panels = panels_of<T>(slopes);
  const std::vector<T> offsets = draws.matrix<T>(1, classes).template as<T>();
  const Source source{reinterpret_cast<const char*>(rows.data()),
                      std::is_same_v<T, float> ? ScalarType::float32 : ScalarType::float64,
                      n,
                      d,
                      static_cast<std::ptrdiff_t>(d * sizeof(T)),
                      sizeof(T)};

  Strips<T> raw(n, classes);
  std::vector<std::int32_t> index(n, -2);
  std::vector<T> best = unwritten<T>(n);
  EXPECT_EQ(tile.fused_linear(source, centre.as<T>().data(), panels.data(),
                              {raw.tile(), {1, offsets.data()}, index.data(), best.data()}),
            !has_bad_row);
  Matrix expected = applied(slopes, less(x, centre[0]));
  // The first class is never multiplied, so it stays zero even in a row with NaN.
  for (size_t i = 0; i < n; ++i) expected[i][0] = 0;
  EXPECT_TRUE(agree(raw.matrix(), expected, rounding<T>));

  // A batch that does not fill a vector takes the separate kernels, so the bits must be the same.
  Strips<T> loaded(n, d);
  Strips<T> separate_raw(n, classes);
  std::vector<std::int32_t> separate_index(n);
  std::vector<T> separate_best(n);
  tile.load(source, centre.as<T>().data(), Strips<T>(tile.strip_rows, d).data(), loaded.data());
  tile.product(loaded.tile(), panels.data(), true, separate_raw.tile(), {});
  tile.argmax(separate_raw.tile(), {1, offsets.data()}, separate_index.data(),
              separate_best.data());
  EXPECT_TRUE(agree(raw.matrix(), separate_raw.matrix()));
  EXPECT_TRUE(agree(as_matrix(best, 1), as_matrix(separate_best, 1)));
  EXPECT_EQ(index, separate_index);

  Source fewer = source;
  fewer.rows -= 1 + (d + classes) % (tile.strip_rows - 1);
  Strips<T> fewer_raw(n, classes);
  std::vector<std::int32_t> fewer_index(n, -2);
  tile.fused_linear(fewer, centre.as<T>().data(), panels.data(),
                    {fewer_raw.tile(), {1, offsets.data()}, fewer_index.data(), best.data()});
  const auto first_rows = [&](const Matrix& all) {
    return matrix_of(fewer.rows, classes, [&](size_t i, size_t k) { return all[i][k]; });
  };
  EXPECT_TRUE(agree(first_rows(fewer_raw.matrix()), first_rows(raw.matrix())));
  EXPECT_TRUE(std::equal(index.data(), index.data() + fewer.rows, fewer_index.data()));
  EXPECT_EQ(std::count(fewer_index.begin(), fewer_index.end(), -2), 0);
}

TYPED_TEST(TileKernel, FusedLinear) {
  constexpr size_t least = least_fused_row_bytes / sizeof(TypeParam);
  Draws draws;
  for (size_t classes = 2; classes <= most_fused_classes; ++classes)
    expect_fused<TypeParam>(draws, least + 1, classes, false);
  for (size_t d = least; d <= 4 * least; ++d) expect_fused<TypeParam>(draws, d, 6, d % 2 == 0);
}

}  // namespace
}  // namespace fastbayes::detail::tests
