// Shrinks covariances toward a diagonal target. The target is the pooled variances, so that
// rescaling a feature changes nothing, or else their mean.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "estimation/spread.hpp"
#include "fastbayes/moments.hpp"

namespace fastbayes::detail {

// Returns whether the classes have a row or two each and no feature varies within any of them. The
// variances between the classes are then the only scale that there is.
bool shows_no_spread(const Spread& spread, const std::vector<std::size_t>& used);

// Returns the factor, up to 1, by which a rescue multiplies the covariance of class k. It is below
// 1 if the class may be a mistyped label: it has very few rows, which could be a large class's.
double narrowing_factor(const Spread& spread, const std::vector<std::size_t>& used, std::size_t k);

class Shrinker {
 public:
  // A rescue is shrinkage that was not asked for.
  Shrinker(const Spread& spread, std::vector<std::size_t> used, ShrinkageTarget target,
           bool is_rescue);

  // Shrinks a covariance in the model's own layout by `amount`, or without one by the oracle
  // approximating amount for so many rows. Returns the amount.
  double shrink(double* covariance, std::optional<double> amount, double rows) const;
  // Returns whether shrinking this covariance all the way would spoil its p-values.
  bool hides_correlations(const double* covariance, double rows) const;

 private:
  double oracle_amount(const double* covariance, double mean_variance, double rows) const;

  CovarianceType type_;
  std::size_t features_;
  // These features have a variance of their own. A spherical covariance lists only its first.
  std::vector<std::size_t> used_;
  bool is_spread_unknown_;
  // This tells whether every covariance becomes the target, since none rests on enough rows to
  // differ from it.
  bool takes_target_ = false;
  // The target is a diagonal matrix, with one of these variances for each entry of used_.
  std::vector<double> targets_;
};

}  // namespace fastbayes::detail
