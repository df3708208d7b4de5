// Gives the covariances as they follow from the sums, before any regularisation.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "estimation/sums.hpp"

namespace fastbayes::detail {

// Here a covariance is d x d if full, and otherwise, even if spherical, d variances.
class Spread {
 public:
  // Throws if a divisor is not positive.
  Spread(const Sums& sums, bool unbiased);

  const Sums& sums() const { return sums_; }
  std::size_t size() const { return pooled_.size(); }
  // Returns how many entries lie from one variance to the next.
  std::size_t step() const { return sums_.layout().full() ? sums_.features + 1 : 1; }

  double weight() const { return weight_; }
  double rows() const { return rows_; }
  // Counts the rows, with one of weight 2 counted twice.
  double frequency() const { return std::max(rows_, weight_); }
  const std::vector<double>& pooled() const { return pooled_; }
  double pooled_variance(std::size_t j) const { return pooled_[j * step()]; }
  // Returns the variance over all rows, whatever their class.
  double overall_variance(std::size_t j) const;
  // Returns feature j of class k's mean, less that of the first class's.
  double mean_difference(std::size_t k, std::size_t j) const;
  // Returns the variance that rounding may add to each standardised feature.
  const std::vector<double>& noise() const { return noise_; }
  double input_roundoff() const { return sums_.saw_float32 ? 0x1p-24 : 0x1p-53; }

  // Returns the greatest deviation, as a share of their size, at which values count as constant. It
  // covers those that differ only by rounding: 0.3 and 0.1 + 0.2, or 0.1 as float32 and as float64.
  double constant_tolerance() const { return sums_.saw_float32 ? 0x1p-24 : 0x1p-51; }
  // Returns the least difference between class means that is not rounding, or infinity if there is
  // none.
  double least_separation(std::size_t j) const;

  // Writes class k's own covariance.
  void own(std::size_t k, double* out) const;

 private:
  // Writes scatter / divisor, with zeros for each feature whose deviation is only the rounding of a
  // value of its magnitude.
  void expand(const Aligned<double>& scatter, double divisor, double weight,
              const std::vector<double>& magnitudes, double* out) const;

  const Sums& sums_;
  double correction_;
  double weight_ = 0.0;
  double rows_ = 0.0;
  std::vector<double> pooled_;
  std::vector<double> noise_;
};

}  // namespace fastbayes::detail
