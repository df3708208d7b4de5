// Holds the pieces from which estimates and bounds of rounding are made. "Wide" means float64, and
// "narrow" float32.
#pragma once

#include <cmath>
#include <cstddef>
#include <numeric>
#include <vector>

#include "fastbayes/model.hpp"
#include "support/checks.hpp"

namespace fastbayes::detail {

constexpr double wide_roundoff = 0x1p-53;
constexpr double narrow_roundoff = 0x1p-24;

// A method may add this much rounding to the log-odds of a typical row.
constexpr double wide_tolerance = 1e-9;
constexpr double narrow_tolerance = 1e-3;

// Returns what offsets of up to this size add to log-odds, in roundoffs. Each is rounded, and so is
// its sum with a score.
inline double offsets_growth(double largest_offset) { return 2.0 * largest_offset; }

// Unlike std::max, this keeps NaN, so that an estimate which overflowed rules its method out.
inline void raise_to(double& worst, double value) {
  if (!std::isnan(worst) && !(value <= worst)) worst = value;
}

inline double narrowing_error(double value) {
  return std::abs(value - static_cast<double>(static_cast<float>(value)));
}

inline double norm(const std::vector<double>& values) {
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
}

inline std::vector<double> deviations_of(const ModelParameters& parameters, std::size_t k) {
  const std::size_t d = parameters.n_features;
  const CovarianceType type = parameters.structure.type;
  const double* covariance = parameters.covariances.data() +
                             (parameters.structure.shared ? 0 : k) * covariance_size(type, d);
  std::vector<double> deviations(d);
  for (std::size_t j = 0; j < d; ++j) {
    deviations[j] = std::sqrt(std::abs(covariance[j * diagonal_step(type, d)]));
  }
  return deviations;
}

// Returns the mean of the means, moved to a float32 value where one lies within a deviation, so
// that float32 rows subtract it exactly.
inline std::vector<double> common_centre(const std::vector<double>& means,
                                         const std::vector<double>& deviations) {
  const std::size_t d = deviations.size();
  const double share = static_cast<double>(d) / static_cast<double>(means.size());
  std::vector<double> centre(d, 0.0);
  for (std::size_t at = 0; at < means.size(); at += d) {
    for (std::size_t j = 0; j < d; ++j) centre[j] += share * means[at + j];
  }
  for (std::size_t j = 0; j < d; ++j) {
    if (narrowing_error(centre[j]) <= deviations[j]) centre[j] = static_cast<float>(centre[j]);
  }
  return centre;
}

}  // namespace fastbayes::detail
