// Unpacks scatters into covariances, and decides which of their variances are only rounding.
#include "estimation/spread.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "support/text.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// Arithmetic rounds a correlation by no more than this, even after millions of single-row updates.
constexpr double arithmetic_noise = 1e-13;

void check_unbiased(const Sums& sums, double weight) {
  const char* const cure = "; add rows, or leave unbiased off (weights count as rows)";
  if (sums.structure.shared) {
    if (weight > static_cast<double>(sums.classes.size())) return;
    fail("an unbiased shared covariance needs more rows than classes, but the classes ",
         listed(sums.labels()), " have ", counted(weight, "row"), " in all", cure);
  }
  for (const ClassSums& entry : sums.classes) {
    if (entry.weight > 1.0) continue;
    fail("an unbiased covariance needs more than 1 row, but class ", entry.label, " has ",
         entry.weight, cure);
  }
}

}  // namespace

Spread::Spread(const Sums& sums, bool unbiased) : sums_(sums), correction_(unbiased ? 1.0 : 0.0) {
  const size_t d = sums.features;
  Aligned<double> within(sums.structure.shared ? 0 : sums.layout().size());
  std::vector<double> least_magnitudes(d, std::numeric_limits<double>::infinity());
  for (const ClassSums& entry : sums.classes) {
    weight_ += entry.weight;
    rows_ += static_cast<double>(entry.rows);
    std::transform(entry.scatter.begin(), entry.scatter.end(), within.begin(), within.begin(),
                   std::plus<>());
    for (size_t j = 0; j < d; ++j) {
      least_magnitudes[j] = std::min(least_magnitudes[j], std::abs(entry.mean[j]));
    }
  }
  if (unbiased) check_unbiased(sums, weight_);
  pooled_.resize(sums.layout().full() ? d * d : d);
  expand(sums.structure.shared ? sums.shared_scatter : within,
         weight_ - correction_ * static_cast<double>(sums.classes.size()), weight_,
         least_magnitudes, pooled_.data());

  noise_.assign(d, arithmetic_noise + input_roundoff() * input_roundoff());
  for (const ClassSums& entry : sums.classes) {
    for (size_t j = 0; j < d; ++j) {
      const double rounding = input_roundoff() * entry.mean[j];
      if (pooled_variance(j) == 0.0) continue;
      noise_[j] += std::min(1.0, entry.weight / weight_ * rounding * rounding / pooled_variance(j));
    }
  }
}

double Spread::mean_difference(size_t k, size_t j) const {
  const ClassSums& first = sums_.classes.front();
  const ClassSums& entry = sums_.classes[k];
  return (entry.mean[j] - first.mean[j]) + (entry.mean_tail[j] - first.mean_tail[j]);
}

double Spread::overall_variance(size_t j) const {
  const auto share = [&](size_t k) { return sums_.classes[k].weight / weight_; };
  double centre = 0.0;
  for (size_t k = 0; k < sums_.classes.size(); ++k) centre += share(k) * mean_difference(k, j);
  double variance = pooled_variance(j);
  for (size_t k = 0; k < sums_.classes.size(); ++k) {
    variance += share(k) * (mean_difference(k, j) - centre) * (mean_difference(k, j) - centre);
  }
  return variance;
}

double Spread::least_separation(size_t j) const {
  std::vector<double> means;
  for (const ClassSums& entry : sums_.classes) means.push_back(entry.mean[j]);
  std::sort(means.begin(), means.end());
  double least = std::numeric_limits<double>::infinity();
  for (size_t k = 1; k < means.size(); ++k) {
    const double separation = means[k] - means[k - 1];
    if (separation > 2.0 * constant_tolerance() * std::abs(means[k]))
      least = std::min(least, separation);
  }
  return least;
}

void Spread::own(size_t k, double* out) const {
  const ClassSums& entry = sums_.classes[k];
  expand(entry.scatter, entry.weight - correction_, entry.weight, entry.mean, out);
}

void Spread::expand(const Aligned<double>& scatter, double divisor, double weight,
                    const std::vector<double>& magnitudes, double* out) const {
  const size_t d = sums_.features;
  const ScatterLayout layout = sums_.layout();
  std::vector<double> varies(d);
  for (size_t j = 0; j < d; ++j) {
    const double sum = scatter[layout.diagonal(j)];
    varies[j] =
        std::sqrt(sum / weight) > constant_tolerance() * std::abs(magnitudes[j]) ? 1.0 : 0.0;
    if (!layout.full()) out[j] = varies[j] * sum / divisor;
  }
  if (!layout.full()) return;
  // The rows go in bands, so that the mirrored half is written a cache line at a time.
  for (size_t top = 0; top < d; top += step_rows) {
    const size_t bottom = std::min(d, top + step_rows);
    for (size_t i = top; i < bottom; ++i) {
      const double* row = &scatter[ScatterLayout::row_start(i)];
      const double factor = varies[i];
      for (size_t j = 0; j <= i; ++j) out[i * d + j] = factor * varies[j] * row[j] / divisor;
    }
    for (size_t j = 0; j < bottom; ++j) {
      for (size_t i = std::max(top, j + 1); i < bottom; ++i) out[j * d + i] = out[i * d + j];
    }
  }
}

}  // namespace fastbayes::detail
