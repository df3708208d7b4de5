// How refinement may change one Gaussian.
//
// A Gaussian starts with the mean m and the whitener W. Its adjustment is a vector b and a matrix
// A, in whitened units so that one penalty suits all features. The new mean is m + W^-1 b, and the
// new precision is W' Q W, where Q is (I + A)' (I + A) but for a little of I that keeps it
// invertible. A is diagonal or a multiple of I if the covariance is, and absent if the covariance
// is shared.
#pragma once

#include <cstddef>
#include <vector>

#include "model/state.hpp"

namespace fastbayes::detail {

// Sums over the rows of w, w g and w g g', for g a row less the Gaussian's new mean. They have the
// features in use alone, and the last is a square matrix if A is, and else a diagonal.
struct DeviationSums {
  double weight = 0.0;
  std::vector<double> deviations = {};
  std::vector<double> products = {};
};

// An adjustment is a run of numbers: b, and then the entries of A'.
class Adjustable {
 public:
  // Of Gaussian m. If the covariance is shared, so is this object.
  Adjustable(const Components& components, std::size_t m);

  const std::vector<std::size_t>& used() const { return used_; }
  std::size_t shift_size() const { return used_.size(); }
  std::size_t size() const;
  bool has_matrix() const { return is_reshaped_ && type_ == CovarianceType::full; }
  // How many of A's entries each of its numbers stands for.
  double repeats() const;

  // These two change a copy of the starting mean or covariance.
  void move(const double* adjustment, double* mean) const;
  void reshape(const double* adjustment, double* covariance) const;
  // tr A, which is near the logarithm of the factor by which the density's peak rises.
  double peak_gain(const double* adjustment) const;

  // The gradient of the sum of w (peak_gain - squared distance / 2) over the rows.
  void gradient(const double* adjustment, const DeviationSums& sums, double* out) const;
  // A guess at the sum of w times the square of each row's gradient, for w that are not negative.
  void curvature(const DeviationSums& sums, double* out) const;

 private:
  std::vector<double> stretch(const double* adjustment) const;
  std::vector<double> whitened(const std::vector<double>& deviations) const;

  std::size_t d_;
  CovarianceType type_;
  bool is_reshaped_;
  std::vector<std::size_t> used_;
  // W and its inverse: square matrices if the covariance is full, and else their diagonals.
  std::vector<double> whitener_;
  std::vector<double> root_;
};

}  // namespace fastbayes::detail
