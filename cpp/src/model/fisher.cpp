// Weights the whitened means by their priors, takes their principal directions, and maps those back
// to the features with a sign that does not depend on units.
#include "model/fisher.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/linalg.hpp"

namespace fastbayes::detail {
namespace {

// Puts the first class that is clearly off the axis's centre on its negative side. That does not
// depend on units. An axis that separates no classes gets a positive largest coordinate.
void fix_sign(double* direction, const std::vector<double>& whitened_means, std::size_t d) {
  double decisive = -*std::max_element(
      direction, direction + d, [](double a, double b) { return std::abs(a) < std::abs(b); });
  for (std::size_t at = 0; at < whitened_means.size(); at += d) {
    const double* mean = &whitened_means[at];
    const double along = std::inner_product(mean, mean + d, direction, 0.0);
    if (std::abs(along) > 1e-6 * (1.0 + std::sqrt(std::inner_product(mean, mean + d, mean, 0.0)))) {
      decisive = along;
      break;
    }
  }
  if (decisive > 0.0) std::transform(direction, direction + d, direction, std::negate<>());
}

}  // namespace

FisherAxes fisher_axes(const ModelParameters& parameters, const std::vector<double>& priors,
                       const Whitening& whitening, std::size_t count) {
  const std::size_t d = parameters.n_features;
  const std::size_t classes = priors.size();
  std::vector<double> centre(d, 0.0);
  for (std::size_t at = 0; at < classes * d; ++at) {
    centre[at % d] += priors[at / d] * parameters.means[at];
  }
  std::vector<double> centred = parameters.means;
  for (std::size_t at = 0; at < classes * d; ++at) centred[at] -= centre[at % d];
  const std::vector<double> whitened = whitening.times(centred);

  const std::vector<std::size_t> used = features_in_use(d, parameters.ignored_features);
  std::vector<double> weighted;
  for (std::size_t k = 0; k < classes; ++k) {
    for (const std::size_t j : used) {
      weighted.push_back(std::sqrt(priors[k]) * whitened[k * d + j]);
    }
  }
  const std::vector<double> found = principal_directions(weighted, used.size(), count);
  std::vector<double> directions(count * d, 0.0);
  for (std::size_t axis = 0; axis < count; ++axis) {
    for (std::size_t i = 0; i < used.size(); ++i) {
      directions[axis * d + used[i]] = found[axis * used.size() + i];
    }
    fix_sign(&directions[axis * d], whitened, d);
  }
  return {centre, pack_panels(whitening.transposed_times(directions), d)};
}

}  // namespace fastbayes::detail
