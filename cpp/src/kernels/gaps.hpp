// These kernels factor and solve the small systems that give a row's missing features their most
// likely values. table.hpp defines the matrices P, G, L and D.
#pragma once

#include "kernels/vector.hpp"

namespace fastbayes::detail {
namespace {

// Returns the dot product of a and b. Fewer than two vectors' worth are summed one by one.
FASTBAYES_INLINE double short_dot(const double* a, const double* b, size_t count) {
  Doubles sums = {};
  size_t j = 0;
  for (; j + 2 * lanes<double> <= count; j += lanes<double>)
    sums += read_part(a + j, 0) * read_part(b + j, 0);
  double sum = 0.0;
  if (j != 0) {
    for (size_t lane = 0; lane < lanes<double>; ++lane) sum += sums[lane];
  }
  for (; j < count; ++j) sum += a[j] * b[j];
  return sum;
}

// G is ill conditioned if a pivot is no more than this share of its diagonal entry, since the rest
// of the entry has then cancelled.
constexpr double least_pivot_share = 1e-5;
// The product of the pivots is moved into a logarithm whenever it leaves its range. A product in
// its range times a pivot in its own can neither overflow nor underflow.
constexpr double least_pivot = 1e-100;
constexpr double greatest_pivot = 1e100;
constexpr double least_product = 1e-200;
constexpr double greatest_product = 1e200;

// `Fixed` is the count of gaps, or 0 if it is only known when this runs.
template <size_t Fixed>
double factor_gaps_of(GapSystem system) {
  const size_t m = Fixed != 0 ? Fixed : system.count;
  double log_determinant = 0.0;
  double determinant = 1.0;
  // `scaled` holds the current row of L D.
  double own[Fixed + 1];
  double* scaled = Fixed != 0 ? own : system.factor + m * m;
#pragma GCC unroll 8
  for (size_t i = 0; i < m; ++i) {
    const double* from = system.precision + system.gaps[i] * system.stride;
    double* row = system.factor + i * m;
    double pivot = from[system.gaps[i]];
#pragma GCC unroll 8
    for (size_t j = 0; j < i; ++j) {
      const double* above = system.factor + j * m;
      scaled[j] = from[system.gaps[j]] - short_dot(scaled, above, j);
      row[j] = scaled[j] * above[j];
      pivot -= row[j] * scaled[j];
    }
    if (!(pivot > least_pivot_share * from[system.gaps[i]] && pivot > least_pivot &&
          pivot < greatest_pivot))
      return __builtin_nan("");
    row[i] = 1.0 / pivot;
    determinant *= pivot;
    if (determinant > least_product && determinant < greatest_product) continue;
    log_determinant += __builtin_log(determinant);
    determinant = 1.0;
  }
  return log_determinant + __builtin_log(determinant);
}

// Writes the gradient of the log-density, -P (x - mean), at `Rows` gaps from gap `first` on.
template <size_t Rows>
FASTBAYES_INLINE void gradients(const GapSystem& system, size_t first, const double* centred,
                                double* out) {
  Doubles sums[Rows] = {};
  const double* rows[Rows];
  for (size_t r = 0; r < Rows; ++r)
    rows[r] = system.precision + system.gaps[first + r] * system.stride;
  for (size_t j = 0; j < system.stride; j += lanes<double>) {
    const Doubles values = read_part(centred + j, 0);
    for (size_t r = 0; r < Rows; ++r) sums[r] += read_part(rows[r] + j, 0) * values;
  }
  for (size_t r = 0; r < Rows; ++r) {
    out[first + r] = 0.0;
    for (size_t lane = 0; lane < lanes<double>; ++lane) out[first + r] -= sums[r][lane];
  }
}

// With the gaps set to their means, the step to their most likely values is G^-1 times the
// gradient.
template <size_t Fixed>
void impute_of(GapSystem system, const double* __restrict x, const double* __restrict mean,
               double* __restrict centred, double* __restrict out) {
  const size_t m = Fixed != 0 ? Fixed : system.count;
  for (size_t j = 0; j < system.features; ++j) centred[j] = x[j] - mean[j];
  for (size_t i = 0; i < m; ++i) centred[system.gaps[i]] = 0.0;
  // The gradients of this many gaps share each read of the row.
  constexpr size_t gaps_at_once = 6;
  for (size_t first = 0; first < m; first += gaps_at_once) {
    with_count<gaps_at_once>(
        m - first, [&](auto rows) __attribute__((always_inline)) {
          gradients<rows.value>(system, first, centred, out);
        });
  }
  // The next three loops solve with L, with D and with L'.
  for (size_t i = 1; i < m; ++i) out[i] -= short_dot(system.factor + i * m, out, i);
  for (size_t i = 0; i < m; ++i) out[i] *= system.factor[i * (m + 1)];
  for (size_t i = m; i-- > 1;) {
    const double value = out[i];
    const double* row = system.factor + i * m;
    for (size_t j = 0; j < i; ++j) out[j] -= row[j] * value;
  }
}

// Calls body(Count<count>) for a small count, and body(Count<0>) for any other. Most rows have few
// gaps, for which loops of unknown length cost more than their arithmetic.
template <class Body>
FASTBAYES_INLINE void with_gap_count(size_t count, Body body) {
  constexpr size_t most = 8;
  if (count == 0 || count > most) return body(Count<0>{});
  with_count<most>(count, body);
}

inline double factor_gaps(const GapSystem& system) {
  double log_determinant = 0.0;
  with_gap_count(system.count,
                 [&](auto count) { log_determinant = factor_gaps_of<count.value>(system); });
  return log_determinant;
}

inline void impute(const GapSystem& system, const double* x, const double* mean, double* centred,
                   double* out) {
  with_gap_count(system.count,
                 [&](auto count) { impute_of<count.value>(system, x, mean, centred, out); });
}

// g' G^-1 g is the sum of y[i]^2 / D[i], where L y = g. Each lane solves for one column.
inline void explained(const GapSystem& system, const double* matrix, size_t columns,
                      double* __restrict room, double* __restrict out) {
  for (size_t k = 0; k < columns; k += lanes<double>) {
    Doubles total = {};
    for (size_t i = 0; i < system.count; ++i) {
      const double* row = system.factor + i * system.count;
      Doubles rest = read_part(matrix + system.gaps[i] * columns + k, 0);
      for (size_t j = 0; j < i; ++j) rest -= read_part(room, j) * row[j];
      write_part(room, i, rest);
      total += rest * rest * row[i];
    }
    write_part(out + k, 0, total);
  }
}

}  // namespace
}  // namespace fastbayes::detail
