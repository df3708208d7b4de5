// One row at a time. A panel's column is four consecutive coefficients, so the tiles' packed model
// serves here too, with four features in the lanes.
#pragma once

#include "kernels/products.hpp"
#include "kernels/vector.hpp"

namespace fastbayes::detail {
namespace {

using Quad = Vector<double, panel_rows * sizeof(double)>;

FASTBAYES_INLINE double lane_sum(Quad v) { return (v[0] + v[2]) + (v[1] + v[3]); }

FASTBAYES_INLINE Quad panel_product(const double* panel, const double* x, size_t columns) {
  Quad sums[panel_rows] = {};
  size_t j = 0;
  for (; j + panel_rows <= columns; j += panel_rows) {
    for (size_t c = 0; c < panel_rows; ++c) {
      sums[c] += read<Quad>(panel + (j + c) * panel_rows) * x[j + c];
    }
  }
  for (; j < columns; ++j) sums[0] += read<Quad>(panel + j * panel_rows) * x[j];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

inline void row_full_distances(const double* x, size_t d, const Gaussians<double>& gaussians,
                               double* centred, double* out) {
  for (size_t k = 0; k < gaussians.count; ++k) {
    const double* mean = gaussians.means + k * d;
    const double* panel = gaussians.coefficients + k * gaussians.coefficient_stride;
    size_t columns = first_panel_rows(d);
    for (size_t j = 0; j < columns % panel_rows; ++j) centred[j] = x[j] - mean[j];
    Quad squares = {};
    for (; columns <= d; panel += columns * panel_rows, columns += panel_rows) {
      if (columns >= panel_rows) {
        const size_t top = columns - panel_rows;
        write(centred + top, read<Quad>(x + top) - read<Quad>(mean + top));
      }
      const Quad whitened = panel_product(panel, centred, columns);
      squares += whitened * whitened;
    }
    out[k] = lane_sum(squares);
  }
}

template <bool Diagonal>
void row_separable_distances(const double* x, size_t d, const Gaussians<double>& gaussians,
                             double* out) {
  for (size_t k = 0; k < gaussians.count; ++k) {
    const double* mean = gaussians.means + k * d;
    const double* coefficients = gaussians.coefficients + k * gaussians.coefficient_stride;
    Quad squares = {};
    size_t j = 0;
    for (; j + panel_rows <= d; j += panel_rows) {
      Quad gap = read<Quad>(x + j) - read<Quad>(mean + j);
      if constexpr (Diagonal) gap *= read<Quad>(coefficients + j);
      squares += gap * gap;
    }
    double sum = lane_sum(squares);
    for (; j < d; ++j) {
      const double gap = (x[j] - mean[j]) * (Diagonal ? coefficients[j] : 1.0);
      sum += gap * gap;
    }
    out[k] = Diagonal ? sum : sum * coefficients[0];
  }
}

inline void row_triangular_product(const double* x, size_t d, const double* panels, double* out) {
  for (size_t top = 0, columns = first_panel_rows(d); columns <= d; columns += panel_rows) {
    write(out + top, panel_product(panels, x, columns));
    panels += columns * panel_rows;
    top = columns;
  }
}

inline void row_product(const double* x, size_t d, const double* panels, size_t outputs,
                        double* out) {
  for (size_t top = 0; top < outputs; top += panel_rows) {
    write(out + top, panel_product(panels + top * d, x, d));
  }
}

}  // namespace
}  // namespace fastbayes::detail
