// Dense linear algebra on column-major arrays. linalg.cpp is the only file that knows of Eigen.
#pragma once

#include <cstddef>
#include <vector>

#include "support/aligned.hpp"

namespace fastbayes::detail {

// A column of a correlation matrix is *dependent* when the variance that the columns before it
// leave unexplained is no more than rounding accounts for. noise[j] is the variance that rounding
// adds to column j.

// Whatever the noise: very coarse input must not make real features look dependent.
constexpr double most_unexplained = 1e-6;

// Of some features of a d x d covariance, whose variances are positive.
struct Correlation {
  const double* covariance;
  std::size_t d;
  const std::vector<std::size_t>& features;

  // Row-major, with this stride. With `upper_alone`, what lies well below the diagonal is left out.
  void write(double* out, std::size_t stride, bool upper_alone = false) const;
  std::vector<double> matrix() const;
};

// The inverse of a correlation matrix's Cholesky factor.
class CholeskyInverse {
 public:
  CholeskyInverse(const Correlation& correlation, const std::vector<double>& noise);
  // False if a column is dependent.
  bool exists() const { return exists_; }
  const double* row(std::size_t i) const { return &work_[i * stride_ + left_]; }

 private:
  std::size_t left_;
  std::size_t stride_;
  Aligned<double> work_;
  bool exists_ = true;
};

struct Dependence {
  std::size_t column;
  // The combination of columns that has no variance; 1 at `column`, and 0 after it.
  std::vector<double> combination;
};

std::vector<Dependence> find_dependent(const Correlation& given, const std::vector<double>& noise);

// The first `count` left singular vectors of a matrix of d rows. They are orthonormal, whatever
// its rank.
std::vector<double> principal_directions(const std::vector<double>& columns, std::size_t d,
                                         std::size_t count);

// Rising.
std::vector<double> eigenvalues(const std::vector<double>& symmetric, std::size_t d);

}  // namespace fastbayes::detail
