#include "estimation/shrinkage.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "support/checks.hpp"
#include "support/text.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// The target of a feature that no class varies in, as a share of its overall variance.
constexpr double separating_share = 1e-6;
// However many rows there are, less than this would leave a singular matrix singular.
constexpr double least_oracle_amount = 1e-10;

// One distant class inflates the overall variance, and must not blur the others together.
double separating_target(const Spread& spread, size_t j) {
  const double gap = spread.least_mean_gap(j);
  return std::min(separating_share * spread.overall_variance(j), 1e-3 * gap * gap);
}

// With no variance within the classes, only the ratios of the targets decide. A cap for each
// feature would hand all the weight to one in which two classes happen to be close.
std::vector<double> standardising_targets(const Spread& spread, const std::vector<size_t>& used) {
  std::vector<double> targets;
  std::vector<double> shares;
  for (const size_t j : used) {
    targets.push_back(spread.overall_variance(j));
    const double pooled = spread.pooled_variance(j);
    shares.push_back((pooled > 0.0 ? pooled : separating_target(spread, j)) / targets.back());
  }
  std::sort(shares.begin(), shares.end());
  for (double& target : targets) target *= shares[(shares.size() - 1) / 2];
  return targets;
}

// A variance from so few degrees of freedom is now and then near zero, with the same effect.
bool has_hardly_any_variance(const Spread& spread) {
  const auto classes = static_cast<double>(spread.sums().classes.size());
  const double freedom = spread.frequency() - classes;
  return freedom < 5.0 && classes > 2.0 * freedom;
}

}  // namespace

bool shows_no_spread(const Spread& spread, const std::vector<size_t>& used) {
  const auto varies = [&](size_t j) { return spread.pooled_variance(j) > 0.0; };
  return spread.rows() <= 2.0 * static_cast<double>(spread.sums().classes.size()) &&
         !used.empty() && std::none_of(used.begin(), used.end(), varies);
}

Shrinker::Shrinker(const Spread& spread, std::vector<size_t> used, ShrinkageTarget target,
                   bool is_rescue)
    : type_(spread.sums().structure.type),
      features_(spread.sums().features),
      in_use_(std::move(used)),
      used_(in_use_),
      is_spread_unknown_(shows_no_spread(spread, in_use_)) {
  const auto varies = [&](size_t j) { return spread.pooled_variance(j) > 0.0; };
  const bool spherical = type_ == CovarianceType::spherical;
  if ((spherical || target == ShrinkageTarget::identity) && !used_.empty()) {
    const auto count = static_cast<double>(used_.size());
    double pooled = 0.0;
    double overall = 0.0;
    for (const size_t j : used_) {
      pooled += spread.pooled_variance(j) / count;
      overall += spread.overall_variance(j) / count;
    }
    if (spherical) used_.resize(1);
    const double share = is_spread_unknown_ ? 1.0 : separating_share;
    targets_.assign(used_.size(), pooled > 0.0 ? pooled : share * overall);
  } else if (is_spread_unknown_) {
    for (const size_t j : used_) targets_.push_back(spread.overall_variance(j));
  } else if (std::none_of(used_.begin(), used_.end(), varies) ||
             (is_rescue && has_hardly_any_variance(spread))) {
    takes_target_ = is_rescue;
    targets_ = standardising_targets(spread, used_);
  } else {
    for (const size_t j : used_) {
      const double pooled = spread.pooled_variance(j);
      targets_.push_back(pooled > 0.0 ? pooled : separating_target(spread, j));
    }
  }
  for (size_t i = 0; i < targets_.size(); ++i) {
    if (std::isfinite(targets_[i])) continue;
    fail("the squares of ", named_features({used_[i]}, spread.sums().feature_names),
         " overflow; rescale it");
  }
}

double Shrinker::shrink(double* covariance, std::optional<double> amount, double rows) const {
  const size_t step = diagonal_step(type_, features_);
  double mean_variance = 0.0;
  for (size_t i = 0; i < used_.size(); ++i) {
    mean_variance += covariance[used_[i] * step] / targets_[i] / static_cast<double>(used_.size());
  }
  const bool is_zero = mean_variance == 0.0 || takes_target_;
  if (is_spread_unknown_) amount = 1.0;
  if (!amount) amount = is_zero ? 1.0 : oracle_amount(covariance, mean_variance, rows);
  multiply(covariance, 1.0 - *amount);
  for (size_t i = 0; i < used_.size(); ++i) {
    covariance[used_[i] * step] += *amount * (is_zero ? 1.0 : mean_variance) * targets_[i];
  }
  return *amount;
}

// A real class is peakier and has heavier tails than its Gaussian. A class of a row or two within
// it, such as a mistyped label, would take those rows, unless it keeps to its own.
bool Shrinker::confine(const Spread& spread, size_t k, double* covariance) const {
  const std::vector<ClassSums>& classes = spread.sums().classes;
  const ScatterLayout layout = spread.sums().layout();
  const auto frequency = [&](size_t i) {
    return std::max(classes[i].weight, static_cast<double>(classes[i].rows));
  };
  const auto squares = [&](size_t i, size_t j) { return classes[i].scatter[layout.diagonal(j)]; };
  const bool varies =
      std::any_of(in_use_.begin(), in_use_.end(), [&](size_t j) { return squares(k, j) > 0.0; });
  const double rows = varies ? frequency(k) : 1.0;
  if (rows > 3.0) return false;
  // Five deviations up the chi-square law that the mean of so many of the other's rows would
  // follow.
  const auto d = static_cast<double>(in_use_.size());
  const double plausible = d + 5.0 * std::sqrt(2.0 * d);
  double scale = 1.0;
  for (size_t other = 0; other < classes.size(); ++other) {
    if (frequency(other) < 10.0 * frequency(k)) continue;
    double squared = 0.0;
    for (const size_t j : in_use_) {
      const double variance =
          std::max(squares(other, j) / classes[other].weight, spread.pooled_variance(j));
      squared += rows * std::pow(classes[k].mean[j] - classes[other].mean[j], 2) / variance;
    }
    scale = std::min(scale, std::max(std::pow(squared / plausible, 6), 1e-4));
  }
  multiply(covariance, scale);
  return scale < 1.0;
}

bool Shrinker::hides_correlations(const double* covariance, double rows) const {
  if (type_ != CovarianceType::full) return false;
  double squares = 0.0;
  for (size_t i = 0; i < used_.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      const double scale = std::sqrt(covariance[used_[i] * (features_ + 1)]) *
                           std::sqrt(covariance[used_[j] * (features_ + 1)]);
      // Less twice what chance gives.
      if (scale > 0.0)
        squares += std::pow(covariance[used_[i] * features_ + used_[j]] / scale, 2) - 2.0 / rows;
    }
  }
  // The variance of the squared distance is then half as much again as its law allows.
  return squares > 0.25 * static_cast<double>(used_.size());
}

void Shrinker::multiply(double* covariance, double factor) const {
  const size_t size = covariance_size(type_, features_);
  for (size_t at = 0; at < size; ++at) covariance[at] *= factor;
}

// The estimator of Chen, Wiesel, Eldar and Hero in its form for many features, which scikit-learn
// uses too: (tr(S^2) + tr(S)^2) / ((n + 1) (tr(S^2) - tr(S)^2 / d)). S is scaled to a trace of d.
double Shrinker::oracle_amount(const double* covariance, double mean_variance, double rows) const {
  // Ignored features have the scale 0, so that the inner loop runs over consecutive numbers.
  std::vector<double> scales(features_, 0.0);
  for (size_t i = 0; i < used_.size(); ++i)
    scales[used_[i]] = 1.0 / std::sqrt(targets_[i]) / std::sqrt(mean_variance);
  const size_t step = diagonal_step(type_, features_);
  std::vector<double> below(features_, 0.0);
  double excess = 0.0;
  for (const size_t i : used_) {
    const double scale = scales[i];
    excess += std::pow(covariance[i * step] * scale * scale - 1.0, 2);
    if (type_ != CovarianceType::full) continue;
    const double* row = covariance + i * features_;
    for (size_t j = 0; j < i; ++j) below[j] += std::pow(row[j] * scale * scales[j], 2);
  }
  excess += 2.0 * std::accumulate(below.begin(), below.end(), 0.0);
  const auto d = static_cast<double>(used_.size());
  const double numerator = excess + d + d * d;
  const double denominator = (rows + 1.0) * excess;
  return numerator >= denominator ? 1.0 : std::max(numerator / denominator, least_oracle_amount);
}

}  // namespace fastbayes::detail
