// How refinement may change one Gaussian.
//
// A Gaussian starts with the mean m and the whitener W, so that its precision is W' W. Its
// *adjustment* is a vector b and a matrix A. Both are in whitened units, so that one penalty suits
// all features. The adjusted Gaussian has
//
//   the mean m + W^-1 b and the precision W' Q W, where Q = (1 - e) (I + A)' (I + A) + e I.
//
// The small share e keeps Q invertible. A is diagonal or a multiple of I if the covariance is, and
// absent if the covariance is shared.
#pragma once

#include <cstddef>
#include <vector>

#include "model/state.hpp"

namespace fastbayes::detail {

// The sums over some rows of w, w g and w g g', where w is a row's weight and g is its deviation
// from the Gaussian's adjusted mean. They cover only the features in use. `products` is a square
// matrix if A is one, and otherwise holds just the diagonal.
struct DeviationSums {
  double weight = 0.0;
  std::vector<double> deviations = {};
  std::vector<double> products = {};
};

// One Gaussian, ready to be adjusted. An adjustment is passed as size() numbers: first b, and then
// the free entries of A', row by row.
class Adjustable {
 public:
  // Starts from Gaussian m of the components. If they share a covariance, one object serves all.
  Adjustable(const Components& components, std::size_t m);

  // These are the features in use, and b has an entry for each.
  const std::vector<std::size_t>& used() const { return used_; }
  std::size_t shift_size() const { return used_.size(); }
  std::size_t size() const;
  // Returns whether A is a full square matrix.
  bool has_matrix() const { return is_reshaped_ && type_ == CovarianceType::full; }
  // Returns how many entries of A each of its numbers stands for. That is 1 unless A is a multiple
  // of I.
  double repeats() const;

  // These two apply the adjustment in place, to a copy of the starting mean or covariance.
  void move(const double* adjustment, double* mean) const;
  void reshape(const double* adjustment, double* covariance) const;
  // Returns tr A, which is near the logarithm of the factor by which the density's peak rises.
  double peak_gain(const double* adjustment) const;

  // Writes the gradient, with respect to the adjustment, of the sum over the rows of
  // w (peak_gain - squared distance / 2).
  void gradient(const double* adjustment, const DeviationSums& sums, double* out) const;
  // Writes a guess at the sum of w times the square of each row's gradient, entry by entry. No w
  // may be negative.
  void curvature(const DeviationSums& sums, double* out) const;

 private:
  std::vector<double> stretch(const double* adjustment) const;
  std::vector<double> whitened(const std::vector<double>& deviations) const;

  std::size_t d_;
  CovarianceType type_;
  bool is_reshaped_;
  std::vector<std::size_t> used_;
  // These are W and W^-1. They are square matrices if the covariance is full, and otherwise just
  // the diagonals.
  std::vector<double> whitener_;
  std::vector<double> root_;
};

}  // namespace fastbayes::detail
