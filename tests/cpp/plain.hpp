// Matrices of long doubles, and plain loops over them, as the standard that kernels are held to.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <random>
#include <vector>

// Inside `detail`, tests can name the private types. A namespace of their own keeps their helpers
// apart from those of the other tests in a unity build.
namespace fastbayes::detail::tests {

using std::size_t;
using Real = long double;

inline constexpr Real not_a_number = std::numeric_limits<Real>::quiet_NaN();
inline constexpr Real infinity = std::numeric_limits<Real>::infinity();
template <class T>
constexpr Real epsilon = std::numeric_limits<T>::epsilon();

struct Matrix {
  size_t rows;
  size_t columns;
  std::vector<Real> values;

  const Real* operator[](size_t i) const { return values.data() + i * columns; }
  Real* operator[](size_t i) { return values.data() + i * columns; }

  // The copy has no spare capacity, so the address sanitizer sees any access past its end.
  template <class T>
  std::vector<T> as() const {
    return std::vector<T>(values.begin(), values.end());
  }
};

template <class Entry>
Matrix matrix_of(size_t rows, size_t columns, const Entry& entry) {
  Matrix made{rows, columns, std::vector<Real>(rows * columns)};
  Real* next = made.values.data();
  for (size_t i = 0; i < rows; ++i) {
    for (size_t j = 0; j < columns; ++j) *next++ = entry(i, j);
  }
  return made;
}

template <class T>
Matrix as_matrix(const std::vector<T>& values, size_t columns) {
  return {values.size() / columns, columns, {values.begin(), values.end()}};
}

// Room for a result. It is full of NaN, so that a number which is never written shows.
template <class T>
std::vector<T> unwritten(size_t count) {
  return std::vector<T>(count, std::numeric_limits<T>::quiet_NaN());
}

// The standard distributions differ between libraries, so these use the engine's bits alone.
struct Draws {
  std::mt19937_64 bits;

  double uniform(double low = -1, double high = 1) {
    return low + (high - low) * 0x1p-53 * static_cast<double>(bits() >> 11);
  }
  // Every entry is exact in T.
  template <class T>
  Matrix matrix(size_t rows, size_t columns, double low = -1, double high = 1) {
    return matrix_of(rows, columns,
                     [&](size_t, size_t) { return static_cast<T>(uniform(low, high)); });
  }
  template <class T>
  Matrix lower_triangle(size_t d) {
    return matrix_of(d, d,
                     [&](size_t i, size_t j) { return j <= i ? static_cast<T>(uniform()) : 0; });
  }
  // The diagonal outweighs the rest, so the matrix is well conditioned.
  Matrix positive_definite(size_t d) {
    const Matrix half = matrix<double>(d, d);
    return matrix_of(d, d, [&](size_t i, size_t j) {
      return static_cast<double>(i == j ? 3 + half[i][i] : (half[i][j] + half[j][i]) / d);
    });
  }
};

inline Real dot(const Real* a, const Real* b, size_t count) {
  Real sum = 0;
  for (size_t j = 0; j < count; ++j) sum += a[j] * b[j];
  return sum;
}

inline Matrix identity(size_t d) {
  return matrix_of(d, d, [](size_t i, size_t j) { return i == j ? 1 : 0; });
}

inline Matrix transposed(const Matrix& a) {
  return matrix_of(a.columns, a.rows, [&](size_t i, size_t j) { return a[j][i]; });
}

// Each row of x, less the same vector.
inline Matrix less(const Matrix& x, const Real* vector) {
  return matrix_of(x.rows, x.columns, [&](size_t i, size_t j) { return x[i][j] - vector[j]; });
}

// A x, for each row x.
inline Matrix applied(const Matrix& a, const Matrix& x) {
  return matrix_of(x.rows, a.rows, [&](size_t i, size_t k) { return dot(a[k], x[i], x.columns); });
}

// The lower triangle L for which L L' = A.
inline Matrix lower_factor(const Matrix& a) {
  Matrix l{a.rows, a.rows, std::vector<Real>(a.values.size())};
  for (size_t i = 0; i < a.rows; ++i) {
    for (size_t j = 0; j < i; ++j) l[i][j] = (a[i][j] - dot(l[i], l[j], j)) / l[j][j];
    l[i][i] = std::sqrt(a[i][i] - dot(l[i], l[i], i));
  }
  return l;
}

// L^-1 x, for each row x.
inline Matrix solved(const Matrix& l, Matrix x) {
  for (size_t i = 0; i < x.rows; ++i) {
    Real* row = x[i];
    for (size_t j = 0; j < l.rows; ++j) row[j] = (row[j] - dot(l[j], row, j)) / l[j][j];
  }
  return x;
}

// The tolerance is relative, but numbers below `least` are allowed the error of that. NaN and
// infinity match only themselves.
inline testing::AssertionResult agree(const Matrix& actual, const Matrix& expected,
                                      Real tolerance = 0, Real least = 1) {
  if (actual.rows != expected.rows || actual.columns != expected.columns)
    return testing::AssertionFailure() << "the shapes differ";
  for (size_t at = 0; at < actual.values.size(); ++at) {
    const Real got = actual.values[at];
    const Real wanted = expected.values[at];
    if (got == wanted || (std::isnan(got) && std::isnan(wanted))) continue;
    if (std::abs(got - wanted) / std::max(std::abs(wanted), least) <= tolerance) continue;
    return testing::AssertionFailure()
           << "row " << at / actual.columns << ", column " << at % actual.columns << " is "
           << static_cast<double>(got) << ", not " << static_cast<double>(wanted);
  }
  return testing::AssertionSuccess();
}

}  // namespace fastbayes::detail::tests
