// This header builds the layouts that kernels/table.hpp describes. They are written out again here,
// and not taken from the library, so that a kernel and its packer cannot share a mistake.
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <type_traits>

#include "fastbayes/structure.hpp"
#include "kernels/table.hpp"
#include "plain.hpp"
#include "scoring/row_scores.hpp"
#include "scoring/tiles.hpp"
#include "support/aligned.hpp"

namespace fastbayes::detail::tests {

template <class T>
class TileKernel : public testing::Test {};
using FloatAndDouble = testing::Types<float, double>;
TYPED_TEST_SUITE(TileKernel, FloatAndDouble, );

// Enough for the rounding of any sum in these tests, and far less than any one term of it.
template <class T>
constexpr Real rounding = 128 * epsilon<T>;

template <class T>
size_t rows_of_strips(size_t strips) {
  return strips * tile_kernels<T>().strip_rows;
}

// A tile that owns its numbers. Its rows must fill whole strips.
template <class T>
class Strips {
 public:
  Strips(size_t rows, size_t lines) : lines_(lines), values_(unwritten<T>(rows * lines)) {}
  explicit Strips(const Matrix& x) : Strips(x.rows, x.columns) {
    for (size_t i = 0; i < x.rows; ++i) {
      for (size_t j = 0; j < lines_; ++j) values_[place(i, j)] = static_cast<T>(x[i][j]);
    }
  }

  T* data() { return values_.data(); }
  Tile<T> tile() { return {data(), values_.size() / lines_ / lanes_, lines_}; }
  Matrix matrix() const {
    return matrix_of(values_.size() / lines_, lines_,
                     [&](size_t i, size_t j) { return values_[place(i, j)]; });
  }

 private:
  size_t place(size_t i, size_t j) const { return (i / lanes_ * lines_ + j) * lanes_ + i % lanes_; }

  size_t lanes_ = rows_of_strips<T>(1);
  size_t lines_;
  std::vector<T> values_;
};

template <class T>
class RowKernel : public testing::Test {};
TYPED_TEST_SUITE(RowKernel, FloatAndDouble, );

// Rows that own their numbers. NaN fills the spare ones, and input has none after its last row.
template <class T>
class OwnRows {
 public:
  OwnRows(size_t count, size_t length, size_t spare = spare_numbers)
      : count_(count),
        length_(length),
        values_(unwritten<T>(count * stride() - spare_numbers + spare)) {}
  explicit OwnRows(const Matrix& x) : OwnRows(x.rows, x.columns, 0) {
    for (size_t i = 0; i < count_; ++i) {
      for (size_t j = 0; j < length_; ++j) values_[i * stride() + j] = static_cast<T>(x[i][j]);
    }
  }

  Rows<const T> input() const { return {values_.data(), count_, length_, stride()}; }
  Rows<T> output() { return {values_.data(), count_, length_, stride()}; }
  Matrix matrix() const {
    return matrix_of(count_, length_,
                     [&](size_t i, size_t j) { return values_[i * stride() + j]; });
  }

 private:
  size_t stride() const { return length_ + spare_numbers; }

  size_t count_;
  size_t length_;
  std::vector<T> values_;
};

// `kernel` takes input and output rows. Its last row must get the same bits when it is alone.
template <class T, class Kernel>
void expect_rows(const Matrix& x, const Matrix& expected, size_t spare, Kernel kernel) {
  SCOPED_TRACE(testing::Message() << x.rows << " x " << x.columns << " to " << expected.columns);
  OwnRows<T> out(x.rows, expected.columns, spare);
  kernel(OwnRows<T>(x).input(), out.output());
  const Matrix found = out.matrix();
  EXPECT_TRUE(agree(found, expected, rounding<T>));

  const auto last_row = [](const Matrix& all) {
    return matrix_of(1, all.columns, [&](size_t, size_t j) { return all[all.rows - 1][j]; });
  };
  OwnRows<T> alone(1, expected.columns, spare);
  kernel(OwnRows<T>(last_row(x)).input(), alone.output());
  EXPECT_TRUE(agree(alone.matrix(), last_row(found)));
}

// Appends the first columns of the rows from `top` up to `end`, as one panel.
inline void add_panel(const Matrix& a, size_t top, size_t end, size_t columns,
                      std::vector<Real>& panels) {
  for (size_t j = 0; j < columns; ++j) {
    for (size_t i = top; i < top + panel_rows; ++i) panels.push_back(i < end ? a[i][j] : 0);
  }
}

template <class T>
std::vector<T> panels_of(const Matrix& a) {
  std::vector<Real> panels;
  for (size_t top = 0; top < a.rows; top += panel_rows)
    add_panel(a, top, a.rows, a.columns, panels);
  return {panels.begin(), panels.end()};
}

// Where each panel of a lower triangle ends.
inline std::vector<size_t> panel_ends(size_t d) {
  std::vector<size_t> ends;
  for (size_t end = 1; end <= d; ++end) {
    if ((d - end) % panel_rows == 0) ends.push_back(end);
  }
  return ends;
}

template <class T>
std::vector<T> triangle_of(const Matrix& lower) {
  std::vector<Real> panels;
  size_t top = 0;
  for (const size_t end : panel_ends(lower.rows)) {
    add_panel(lower, top, end, end, panels);
    top = end;
  }
  return {panels.begin(), panels.end()};
}

// With zeros up to a multiple of step_rows columns.
inline Matrix padded(const Matrix& a) {
  return matrix_of(a.rows, round_up(a.columns, step_rows),
                   [&](size_t i, size_t j) { return j < a.columns ? a[i][j] : 0; });
}

// Random Gaussians, both as plain matrices and packed for the kernels.
template <class T>
struct RandomGaussians {
  RandomGaussians(Draws& draws, CovarianceType type, bool shared, size_t count, size_t d)
      : means(draws.matrix<T>(count, d)), packed_means(means.as<T>()) {
    std::vector<T> all;
    const size_t covariances = shared ? 1 : count;
    for (size_t k = 0; k < covariances; ++k) {
      const bool is_diagonal = type == CovarianceType::diag;
      std::vector<T> own = draws.matrix<T>(1, is_diagonal ? d : 1, 0.5, 2).template as<T>();
      whitenings.push_back(matrix_of(d, d, [&](size_t i, size_t j) {
        return i != j ? 0 : is_diagonal ? own[j] : std::sqrt(Real{own[0]});
      }));
      if (type == CovarianceType::full) {
        whitenings.back() = draws.lower_triangle<T>(d);
        own = triangle_of<T>(whitenings.back());
      }
      all.insert(all.end(), own.begin(), own.end());
    }
    coefficients = std::vector<T>(all.begin(), all.end());
    stride = shared ? 0 : all.size() / count;
  }

  Gaussians<T> packed() const {
    return {means.rows, packed_means.data(), coefficients.data(), stride};
  }
  Matrix whitened(const Matrix& x, size_t k) const {
    return applied(whitenings[stride == 0 ? 0 : k], less(x, means[k]));
  }
  Matrix squared_distances(const Matrix& x) const {
    std::vector<Matrix> z;
    for (size_t k = 0; k < means.rows; ++k) z.push_back(whitened(x, k));
    return matrix_of(x.rows, means.rows,
                     [&](size_t i, size_t k) { return dot(z[k][i], z[k][i], x.columns); });
  }

  Matrix means;
  std::vector<Matrix> whitenings;
  std::vector<T> packed_means;
  std::vector<T> coefficients;
  size_t stride = 0;
};

// Is given some rows, and the same as a caller might store them.
using SourceCheck = std::function<void(const Matrix&, const Source&)>;

template <class Input>
void in_each_layout(Draws& draws, ScalarType type, size_t n, size_t d, const SourceCheck& check) {
  // Integers take their whole range, so that a wrong sign or width shows.
  const Matrix x = matrix_of(n, d, [&](size_t, size_t) {
    return std::is_integral_v<Input> ? static_cast<Input>(draws.bits())
                                     : static_cast<Input>(draws.uniform());
  });
  constexpr std::ptrdiff_t item = sizeof(Input);
  const auto rows = static_cast<std::ptrdiff_t>(n);
  const auto columns = static_cast<std::ptrdiff_t>(d);
  // By rows, by rows that are spaced and misaligned, by columns, and backwards.
  const std::ptrdiff_t strides[][2] = {{columns * item, item},
                                       {columns * item + 3, item},
                                       {item, rows * item},
                                       {-columns * item, -item}};
  for (const auto& [row_bytes, column_bytes] : strides) {
    const std::ptrdiff_t span = (rows - 1) * row_bytes + (columns - 1) * column_bytes;
    std::vector<char> bytes(static_cast<size_t>(std::abs(span) + item));
    char* first = bytes.data() + std::max<std::ptrdiff_t>(-span, 0);
    for (std::ptrdiff_t at = 0; at < rows * columns; ++at) {
      const auto value = static_cast<Input>(x[0][at]);
      std::memcpy(first + at / columns * row_bytes + at % columns * column_bytes, &value, item);
    }
    SCOPED_TRACE(testing::Message() << "type " << static_cast<int>(type) << ", n " << n << ", d "
                                    << d << ", strides " << row_bytes << " " << column_bytes);
    check(x, {first, type, n, d, row_bytes, column_bytes});
  }
}

// Every layout of every type that is ever loaded as T.
template <class T>
void for_each_source(Draws& draws, size_t n, size_t d, const SourceCheck& check) {
  in_each_layout<float>(draws, ScalarType::float32, n, d, check);
  in_each_layout<std::int8_t>(draws, ScalarType::int8, n, d, check);
  in_each_layout<std::uint8_t>(draws, ScalarType::uint8, n, d, check);
  in_each_layout<std::int16_t>(draws, ScalarType::int16, n, d, check);
  in_each_layout<std::uint16_t>(draws, ScalarType::uint16, n, d, check);
  if (std::is_same_v<T, float>) return;
  in_each_layout<double>(draws, ScalarType::float64, n, d, check);
  in_each_layout<std::int32_t>(draws, ScalarType::int32, n, d, check);
  in_each_layout<std::uint32_t>(draws, ScalarType::uint32, n, d, check);
  in_each_layout<std::int64_t>(draws, ScalarType::int64, n, d, check);
  in_each_layout<std::uint64_t>(draws, ScalarType::uint64, n, d, check);
}

}  // namespace fastbayes::detail::tests
