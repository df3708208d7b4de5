// Dense linear algebra on column-major arrays. linalg.cpp is the only file that knows of Eigen.
#pragma once

#include <cstddef>
#include <vector>

namespace fastbayes::detail {

// A column of a correlation matrix is *dependent* when the variance that the columns before it
// leave unexplained is no more than rounding accounts for. noise[j] is the variance that rounding
// adds to column j.

// Whatever the noise: very coarse input must not make real features look dependent.
constexpr double most_unexplained = 1e-6;

// Replaces a correlation matrix by the inverse of its Cholesky factor, row-major.
// Returns false if a column is dependent.
bool invert_cholesky(std::vector<double>& correlation, const std::vector<double>& noise);

struct Dependence {
  std::size_t column;
  // The combination of columns that has no variance; 1 at `column`, and 0 after it.
  std::vector<double> combination;
};

std::vector<Dependence> find_dependent(const std::vector<double>& correlation,
                                       const std::vector<double>& noise);

// lower * columns and lower' * columns, for a d x d lower triangle.
std::vector<double> lower_times(const std::vector<double>& lower, std::size_t d,
                                const std::vector<double>& columns);
std::vector<double> lower_transposed_times(const std::vector<double>& lower, std::size_t d,
                                           const std::vector<double>& columns);

// The first `count` left singular vectors of a matrix of d rows. They are orthonormal, whatever
// its rank.
std::vector<double> principal_directions(const std::vector<double>& columns, std::size_t d,
                                         std::size_t count);

// Rising.
std::vector<double> eigenvalues(const std::vector<double>& symmetric, std::size_t d);

}  // namespace fastbayes::detail
