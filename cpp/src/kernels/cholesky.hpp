// Cholesky's factor, a panel of rows at a time, with the columns in the lanes.
#pragma once

#include "kernels/vector.hpp"

namespace fastbayes::detail {
namespace {

// Takes what the finished rows above explain from some columns of the panel at `top`.
template <size_t Vectors>
FASTBAYES_INLINE void subtract_rows_above(Block matrix, size_t top, size_t left) {
  double* corner = matrix.data + top * matrix.stride + left;
  Vector<double> sums[panel_rows][Vectors];
  for (size_t r = 0; r < panel_rows; ++r) {
    for (size_t part = 0; part < Vectors; ++part)
      sums[r][part] = read_part(corner + r * matrix.stride, part);
  }
  const double* row = matrix.data;
  size_t remaining = top;
  do {
    Vector<double> across[Vectors];
    for (size_t part = 0; part < Vectors; ++part) across[part] = read_part(row + left, part);
    for (size_t r = 0; r < panel_rows; ++r) {
      const Vector<double> down = broadcast(row[top + r]);
      for (size_t part = 0; part < Vectors; ++part) sums[r][part] -= down * across[part];
    }
    row += matrix.stride;
  } while (--remaining != 0);
  for (size_t r = 0; r < panel_rows; ++r) {
    for (size_t part = 0; part < Vectors; ++part)
      write_part(corner + r * matrix.stride, part, sums[r][part]);
  }
}

inline void cholesky(Block matrix) {
  for (size_t top = 0; top < matrix.rows; top += panel_rows) {
    const size_t start = top / lanes<double> * lanes<double>;
    for (size_t left = start; left < matrix.columns && top != 0; left += strip_rows<double>) {
      with_count<strip_vectors>((matrix.columns - left + lanes<double> - 1) / lanes<double>,
                                [&](auto vectors) __attribute__((always_inline)) {
                                  subtract_rows_above<vectors.value>(matrix, top, left);
                                });
    }
    // The panel's own corner is factored first, and then all its columns follow in one pass.
    double* panel = matrix.data + top * matrix.stride;
    double corner[panel_rows][panel_rows] = {};
    double scales[panel_rows] = {};
    const size_t count = smaller(panel_rows, matrix.rows - top);
    for (size_t r = 0; r < count; ++r) {
      for (size_t c = r; c < count; ++c) {
        double value = panel[r * matrix.stride + top + c];
        for (size_t above = 0; above < r; ++above) value -= corner[above][r] * corner[above][c];
        if (c == r) scales[r] = 1.0 / __builtin_sqrt(value);
        corner[r][c] = value * scales[r];
      }
    }
    for (size_t left = start; left < matrix.columns; left += lanes<double>) {
      Vector<double> values[panel_rows];
      for (size_t r = 0; r < panel_rows; ++r) {
        values[r] = read_part(panel + r * matrix.stride + left, 0);
        for (size_t above = 0; above < r; ++above) values[r] -= values[above] * corner[above][r];
        values[r] *= scales[r];
        write(panel + r * matrix.stride + left, values[r]);
      }
    }
  }
}

}  // namespace
}  // namespace fastbayes::detail
