// This header offers dense linear algebra on plain arrays, which are column-major unless a comment
// says otherwise. linalg.cpp is the only file that knows of Eigen.
#pragma once

#include <cstddef>
#include <vector>

#include "support/aligned.hpp"

namespace fastbayes::detail {

// A column of a correlation matrix is *dependent* when the variance that the columns before it
// leave unexplained is no more than rounding accounts for. noise[j] is the variance that rounding
// adds to column j.

// A column with more unexplained variance than this is never dependent, whatever the noise, because
// very coarse input must not make real features look dependent.
constexpr double most_unexplained = 1e-6;

// This is a view of the correlations among some features of a d x d covariance. Those features must
// have positive variances.
struct Correlation {
  const double* covariance;
  std::size_t d;
  const std::vector<std::size_t>& features;

  // Writes the matrix row-major, with this stride. With `upper_alone`, each row starts at the last
  // multiple of step_rows that is not past its diagonal.
  void write(double* out, std::size_t stride, bool upper_alone = false) const;
  std::vector<double> matrix() const;
};

// This holds the inverse of a correlation matrix's lower Cholesky factor.
class CholeskyInverse {
 public:
  CholeskyInverse(const Correlation& correlation, const std::vector<double>& noise);
  // Returns false if a column is dependent.
  bool exists() const { return exists_; }
  const double* row(std::size_t i) const { return &work_[i * stride_ + left_]; }

 private:
  // Each row of `work_` holds a row of the upper factor, and from column `left_` on one of the
  // inverse.
  std::size_t left_;
  std::size_t stride_;
  Aligned<double> work_;
  bool exists_ = true;
};

struct Dependence {
  std::size_t column;
  // This combination of the columns has no variance. It is 1 at `column`, and ends there.
  std::vector<double> combination;
};

// Returns the dependent columns, in rising order.
std::vector<Dependence> find_dependent(const Correlation& given, const std::vector<double>& noise);

// Returns the first `count` left singular vectors of a matrix of d rows. They are orthonormal,
// whatever its rank.
std::vector<double> principal_directions(const std::vector<double>& columns, std::size_t d,
                                         std::size_t count);

// Returns the eigenvalues of a symmetric d x d matrix, in rising order.
std::vector<double> eigenvalues(const std::vector<double>& symmetric, std::size_t d);

}  // namespace fastbayes::detail
