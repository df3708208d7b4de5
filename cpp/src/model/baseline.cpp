// Finds each Gaussian's pull P (m - z) on the baseline z, and each component's responsibility
// there.
#include "model/baseline.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace fastbayes::detail {
namespace {

using std::size_t;

Curvature curvature_of(const Whitening& whitening) {
  if (whitening.shared()) return Curvature::shared;
  return whitening.type() == CovarianceType::full ? Curvature::full : Curvature::diagonal;
}

// On entry, each log_responsibility holds the component's score at the baseline.
void normalise_responsibilities(std::vector<SharesGaussian>& components) {
  double greatest = components.front().log_responsibility;
  for (const SharesGaussian& each : components)
    greatest = std::max(greatest, each.log_responsibility);
  double odds = 0.0;
  for (const SharesGaussian& each : components)
    odds += std::exp(each.log_responsibility - greatest);
  for (SharesGaussian& each : components) {
    each.log_responsibility = (each.log_responsibility - greatest) - std::log(odds);
    each.responsibility = std::exp(each.log_responsibility);
  }
}

}  // namespace

Baseline::Baseline(std::vector<double> row, const ModelParameters& components,
                   const Densities& densities, Groups classes, const double* log_peaks)
    : row_(std::move(row)),
      curvature_(curvature_of(densities.whitening)),
      pulls_(components.means.size()),
      half_precisions_(curvature_ == Curvature::diagonal ? pulls_.size() : 0),
      of_class_(classes.count) {
  const Whitening& whitening = densities.whitening;
  const size_t d = densities.features;
  const size_t covariances = whitening.shared() ? 1 : densities.count;
  for (size_t m = 0; m < covariances; ++m) transposes_.emplace_back(whitening, m);

  const auto seen_from_row = [&](size_t m) {
    const size_t own = whitening.shared() ? 0 : m;
    std::vector<double> difference(d);
    for (size_t j = 0; j < d; ++j) difference[j] = components.means[m * d + j] - row_[j];
    const std::vector<double> whitened = whitening.times(difference, own);
    std::copy_n(transposes_[own].times(whitened).begin(), d, &pulls_[m * d]);
    SharesGaussian gaussian{&pulls_[m * d]};
    gaussian.log_responsibility =
        log_peaks[m] -
        0.5 * std::inner_product(whitened.begin(), whitened.end(), whitened.begin(), 0.0);
    if (curvature_ == Curvature::full) {
      gaussian.whitening = &whitening.coefficients()[m * whitening.stride()];
      gaussian.transposed = transposes_[m].panels().data();
    } else if (curvature_ == Curvature::diagonal) {
      gaussian.half_precisions = &half_precisions_[m * d];
      whitening.for_each_entry(m, [&](size_t /*i*/, size_t j, double coefficient) {
        half_precisions_[m * d + j] = 0.5 * coefficient * coefficient;
      });
    }
    return gaussian;
  };
  for (size_t k = 0; k < classes.count; ++k) {
    if (classes.starts == nullptr) {
      of_class_[k].push_back(seen_from_row(k));
      continue;
    }
    for (size_t i = classes.starts[k]; i < classes.starts[k + 1]; ++i)
      of_class_[k].push_back(seen_from_row(classes.members[i]));
    normalise_responsibilities(of_class_[k]);
  }
}

}  // namespace fastbayes::detail
