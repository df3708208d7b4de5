// This kernel finds Cholesky's factor a panel of rows at a time, with the columns in the lanes. Row
// i of U is row i of the matrix, less U[k][i] times each finished row k, over the root of its
// pivot.
#pragma once

#include "kernels/vector.hpp"

namespace fastbayes::detail {
namespace {

struct Range {
  size_t begin;
  size_t end;
};

// Subtracts the terms of the finished rows, of which there is at least one, from the panel that
// starts at row `top`. It covers `Vectors` vectors of columns, from column `left` on.
template <size_t Vectors>
FASTBAYES_INLINE void subtract_rows_above(Block matrix, Range finished, size_t top, size_t left) {
  double* corner = matrix.data + top * matrix.stride + left;
  Doubles sums[panel_rows][Vectors];
  for (size_t r = 0; r < panel_rows; ++r) {
    for (size_t part = 0; part < Vectors; ++part)
      sums[r][part] = read_part(corner + r * matrix.stride, part);
  }
  const double* row = matrix.data + finished.begin * matrix.stride;
  size_t remaining = finished.end - finished.begin;
  do {
    Doubles across[Vectors];
    for (size_t part = 0; part < Vectors; ++part) across[part] = read_part(row + left, part);
    for (size_t r = 0; r < panel_rows; ++r) {
      const Doubles down = broadcast(row[top + r]);
      for (size_t part = 0; part < Vectors; ++part) sums[r][part] -= down * across[part];
    }
    row += matrix.stride;
  } while (--remaining != 0);
  for (size_t r = 0; r < panel_rows; ++r) {
    for (size_t part = 0; part < Vectors; ++part)
      write_part(corner + r * matrix.stride, part, sums[r][part]);
  }
}

// Subtracts those terms from all columns of some panels, which share each stretch of the finished
// rows while it is in the cache. It passes over the zeros below the factor's diagonal and above the
// inverse's.
inline void update_panels(Block matrix, bool inverts, Range finished, Range panels) {
  const auto update = [&](size_t left, size_t end, size_t first_row) {
    with_count<strip_vectors>((end - left + lanes<double> - 1) / lanes<double>, [&](auto vectors) {
      for (size_t top = panels.begin; top < panels.end; top += panel_rows) {
        subtract_rows_above<vectors.value>(matrix, {first_row, finished.end}, top, left);
      }
    });
  };
  if (finished.begin == finished.end) return;
  for (size_t left = panels.begin / lanes<double> * lanes<double>; left < matrix.columns;
       left += strip_rows<double>) {
    update(left, matrix.columns, finished.begin);
  }
  if (!inverts) return;
  for (size_t j = 0; j < finished.end; j += strip_rows<double>) {
    update(matrix.columns + j, matrix.columns + finished.end,
           j > finished.begin ? j : finished.begin);
  }
}

// When a *band* of rows begins, all its panels take the terms of the rows above it together, some
// finished rows at a time. Each panel then needs only the rows of its own band.
constexpr size_t band_rows = 64;
constexpr size_t finished_rows_at_once = 2 * band_rows;
static_assert(band_rows % panel_rows == 0, "A band must start with a panel.");

inline void cholesky(Block matrix, bool inverts) {
  for (size_t top = 0; top < matrix.rows; top += panel_rows) {
    const size_t band = top / band_rows * band_rows;
    if (top == band) {
      for (size_t first = 0; first < top; first += finished_rows_at_once) {
        update_panels(matrix, inverts, {first, smaller(first + finished_rows_at_once, top)},
                      {top, smaller(top + band_rows, matrix.rows)});
      }
    }
    update_panels(matrix, inverts, {band, top}, {top, top + panel_rows});
    const size_t start = top / lanes<double> * lanes<double>;
    const size_t end = matrix.columns + (inverts ? top + panel_rows : 0);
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
    for (size_t left = start; left < end; left += lanes<double>) {
      Doubles values[panel_rows];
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
