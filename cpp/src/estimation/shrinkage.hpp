// Shrinkage toward the pooled variances, in their units, so that rescaling a feature changes
// nothing; or toward their mean.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "estimation/spread.hpp"
#include "fastbayes/moments.hpp"

namespace fastbayes::detail {

// Whether the classes have a row or two each, with none different, and so nothing shows how far
// their rows vary. The variances between the classes are then the only scale that there is.
bool shows_no_spread(const Spread& spread, const std::vector<std::size_t>& used);

class Shrinker {
 public:
  // A rescue is shrinkage that was not asked for.
  Shrinker(const Spread& spread, std::vector<std::size_t> used, ShrinkageTarget target,
           bool is_rescue);

  // Shrinks a covariance in the model's own layout by `amount`, or without one by the oracle
  // approximating amount for so many rows. Returns the amount.
  double shrink(double* covariance, std::optional<double> amount, double rows) const;
  // Narrows the shrunk covariance of class k, if it has very few rows and they could be those
  // of a large class. Returns whether it did.
  bool confine(const Spread& spread, std::size_t k, double* covariance) const;
  // Whether shrinking this covariance all the way would spoil its p-values.
  bool hides_correlations(const double* covariance, double rows) const;

 private:
  void multiply(double* covariance, double factor) const;
  double oracle_amount(const double* covariance, double mean_variance, double rows) const;

  CovarianceType type_;
  std::size_t features_;
  std::vector<std::size_t> in_use_;
  // Those with a variance of their own: all, or one if the covariance is spherical.
  std::vector<std::size_t> used_;
  bool is_spread_unknown_;
  // Whether every covariance becomes D, since none rests on enough rows to differ from it.
  bool takes_target_ = false;
  // D, for each feature in use.
  std::vector<double> targets_;
};

}  // namespace fastbayes::detail
