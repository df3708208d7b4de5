// Chooses the target and the amount of shrinkage, and narrows classes that may be mistyped labels.
// docs/numerics.md gives the rules, under "Estimation".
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

// A feature that no class varies in gets this share of its overall variance as its target, but no
// more than the second share of the squared separation of its two closest classes.
constexpr double separating_share = 1e-6;
constexpr double most_share_of_separation = 1e-3;
// However many rows there are, less than this would leave a singular matrix singular.
constexpr double least_oracle_amount = 1e-10;

// One distant class inflates the overall variance, and must not blur the others together.
double separating_target(const Spread& spread, size_t j) {
  const double separation = spread.least_separation(j);
  return std::min(separating_share * spread.overall_variance(j),
                  most_share_of_separation * separation * separation);
}

// Returns the overall variances times one common factor, the median of those that the features
// would get alone. With no variance within the classes, only the ratios of the targets decide, and
// a cap for each feature would hand all the weight to one in which two classes happen to be close.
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

// Returns whether the pooled variances rest on very few degrees of freedom. One of them is then
// near zero now and again, which would hand its feature all the weight.
bool has_hardly_any_variance(const Spread& spread) {
  const auto classes = static_cast<double>(spread.sums().classes.size());
  const double freedom = spread.frequency() - classes;
  return freedom < 5.0 && classes > 2.0 * freedom;
}

// A class may be a mistyped label if it has at most most_mistyped_rows rows, and lies within a
// class that is at least least_size_ratio times as large.
constexpr double most_mistyped_rows = 3.0;
constexpr double least_size_ratio = 10.0;
// The narrowing sets in steeply but without a jump, and stops well short of a singular covariance.
constexpr int narrowing_power = 6;
constexpr double least_narrowing_factor = 1e-4;

double frequency_of(const ClassSums& entry) {
  return std::max(entry.weight, static_cast<double>(entry.rows));
}

// Counts a class's rows, but takes copies of a single row for one, whatever their weight.
double effective_rows(const Spread& spread, const std::vector<size_t>& used,
                      const ClassSums& entry) {
  const ScatterLayout layout = spread.sums().layout();
  const auto varies = [&](size_t j) { return entry.scatter[layout.diagonal(j)] > 0.0; };
  return std::any_of(used.begin(), used.end(), varies) ? frequency_of(entry) : 1.0;
}

// Returns the squared distance of a mean of `rows` rows from a large class, over the most that is
// plausible if they are its rows: five deviations above the mean of the chi-square law.
double remoteness(const Spread& spread, const std::vector<size_t>& used,
                  const std::vector<double>& mean, double rows, const ClassSums& large) {
  const ScatterLayout layout = spread.sums().layout();
  double squared = 0.0;
  for (const size_t j : used) {
    // A feature that is constant within the classes would otherwise give 0 / 0 here.
    if (mean[j] == large.mean[j]) continue;
    // The pooled variance is a floor, since a feature may hardly vary in the large class.
    const double variance =
        std::max(large.scatter[layout.diagonal(j)] / large.weight, spread.pooled_variance(j));
    squared += rows * std::pow(mean[j] - large.mean[j], 2) / variance;
  }
  const auto d = static_cast<double>(used.size());
  return squared / (d + 5.0 * std::sqrt(2.0 * d));
}

}  // namespace

// A real class has a sharper peak and heavier tails than its Gaussian. A tiny class within it would
// win the rows in those tails, unless it is kept close to its own rows.
double narrowing_factor(const Spread& spread, const std::vector<size_t>& used, size_t k) {
  const ClassSums& tiny = spread.sums().classes[k];
  const double rows = effective_rows(spread, used, tiny);
  if (rows > most_mistyped_rows) return 1.0;
  double nearest = 1.0;
  for (const ClassSums& other : spread.sums().classes) {
    if (frequency_of(other) < least_size_ratio * frequency_of(tiny)) continue;
    nearest = std::min(nearest, remoteness(spread, used, tiny.mean, rows, other));
  }
  return std::max(std::pow(nearest, narrowing_power), least_narrowing_factor);
}

bool shows_no_spread(const Spread& spread, const std::vector<size_t>& used) {
  const auto varies = [&](size_t j) { return spread.pooled_variance(j) > 0.0; };
  return spread.rows() <= 2.0 * static_cast<double>(spread.sums().classes.size()) &&
         !used.empty() && std::none_of(used.begin(), used.end(), varies);
}

Shrinker::Shrinker(const Spread& spread, std::vector<size_t> used, ShrinkageTarget target,
                   bool is_rescue)
    : type_(spread.sums().structure.type),
      features_(spread.sums().features),
      used_(std::move(used)),
      is_spread_unknown_(shows_no_spread(spread, used_)) {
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
  const size_t size = covariance_size(type_, features_);
  const double kept = 1.0 - *amount;
  for (size_t at = 0; at < size; ++at) covariance[at] *= kept;
  for (size_t i = 0; i < used_.size(); ++i) {
    covariance[used_[i] * step] += *amount * (is_zero ? 1.0 : mean_variance) * targets_[i];
  }
  return *amount;
}

bool Shrinker::hides_correlations(const double* covariance, double rows) const {
  if (type_ != CovarianceType::full) return false;
  double squares = 0.0;
  for (size_t i = 0; i < used_.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      const double scale = std::sqrt(covariance[used_[i] * (features_ + 1)]) *
                           std::sqrt(covariance[used_[j] * (features_ + 1)]);
      // Chance alone gives a squared correlation of about 1 / rows, and twice that is discounted.
      if (scale > 0.0)
        squares += std::pow(covariance[used_[i] * features_ + used_[j]] / scale, 2) - 2.0 / rows;
    }
  }
  // Beyond this, the variance of the squared distance is half as much again as its law allows.
  return squares > 0.25 * static_cast<double>(used_.size());
}

// This is the estimator of Chen, Wiesel, Eldar and Hero in its form for many features, which
// scikit-learn uses too: (tr(S^2) + tr(S)^2) / ((n + 1) (tr(S^2) - tr(S)^2 / d)). S is scaled to a
// trace of d, so that `excess`, which is |S - I|^2, equals tr(S^2) - d.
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
