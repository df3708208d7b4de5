// Each estimate finds how far a typical row lies from the point that the method subtracts, and
// carries the rounding of that difference through the method's coefficients.
#include "model/method_rounding.hpp"

#include <cmath>

#include "kernels/table.hpp"
#include "support/rows.hpp"

namespace fastbayes::detail {
namespace {

// Returns how far a typical row of any class lies from the centre, under a shared covariance.
std::vector<double> reach_from(const std::vector<double>& centre,
                               const ModelParameters& parameters) {
  const std::size_t d = centre.size();
  const std::vector<double> deviations = deviations_of(parameters, 0);
  std::vector<double> reach(d, 0.0);
  for (std::size_t at = 0; at < parameters.means.size(); at += d) {
    for (std::size_t j = 0; j < d; ++j) {
      raise_to(reach[j],
               std::abs(parameters.means[at + j] - centre[j]) + typical_deviations * deviations[j]);
    }
  }
  return reach;
}

std::vector<double> narrowing_errors(std::vector<double> values) {
  std::transform(values.begin(), values.end(), values.begin(), narrowing_error);
  return values;
}

// Returns a bound on the greatest eigenvalue of the correlation matrix of a run of features.
double greatest_variance(const ModelParameters& parameters, const std::vector<double>& scales,
                         std::size_t first, std::size_t run) {
  if (parameters.structure.type != CovarianceType::full) return 1.0;
  const std::size_t d = scales.size();
  double squares = 0.0;
  for (std::size_t i = first; i < std::min(d, first + run); ++i) {
    for (std::size_t j = first; j < i; ++j) {
      const double correlation = parameters.covariances[i * d + j] * scales[i] * scales[j];
      squares += correlation * correlation;
    }
  }
  return 1.0 + std::sqrt(2.0 * squares);
}

// Returns how far a typical standardised row lies from the centre along any direction. There is an
// entry for each run of features, and a last one for all features together.
std::vector<double> extents_of(const ModelParameters& parameters, const std::vector<double>& centre,
                               const std::vector<double>& deviations, std::size_t run) {
  const std::size_t d = centre.size();
  std::vector<double> scales(d, 0.0);
  for (const std::size_t j : features_in_use(d, parameters.ignored_features))
    scales[j] = 1.0 / deviations[j];
  std::vector<double> extents(divide_up(d, run) + 1, 0.0);
  for (std::size_t at = 0; at < parameters.means.size(); at += d) {
    double whole = 0.0;
    for (std::size_t first = 0; first < d; first += run) {
      double squares = 0.0;
      for (std::size_t j = first; j < std::min(d, first + run); ++j) {
        const double difference = (parameters.means[at + j] - centre[j]) * scales[j];
        squares += difference * difference;
      }
      raise_to(extents[first / run], std::sqrt(squares));
      whole += squares;
    }
    raise_to(extents.back(), std::sqrt(whole));
  }
  double total = 0.0;
  for (std::size_t first = 0; first < d; first += run) {
    const double variance = greatest_variance(parameters, scales, first, run);
    extents[first / run] += typical_deviations * std::sqrt(variance);
    total += variance;
  }
  extents.back() += typical_deviations * std::sqrt(total);
  return extents;
}

}  // namespace

// Errors e in the whitened row z change |z|^2 / 2 by z'e, which for errors of any sign is a few
// times |e|.
double whitening_growth(const Whitening& whitening, std::size_t k,
                        const std::vector<double>& reach) {
  return 4.0 * norm(whitening.absolute_times(k, reach));
}

// The j-th partial sum is about j, and its rounding has a deviation of about 0.42 j roundoffs. Over
// d features that makes 0.17 d^1.5 for half the difference of two sums, of which this allows four.
double summing_growth(const ModelParameters& parameters, const Whitening& whitening) {
  const auto d = static_cast<double>(parameters.n_features - parameters.ignored_features.size());
  double least = whitening.log_determinant(0);
  double greatest = least;
  for (std::size_t k = 1; k < parameters.classes.size(); ++k) {
    least = std::min(least, whitening.log_determinant(k));
    greatest = std::max(greatest, whitening.log_determinant(k));
  }
  return 0.7 * d * std::sqrt(d) + offsets_growth(0.5 * (greatest - least));
}

Rounding differences_rounding(const ModelParameters& parameters, const Whitening& whitening) {
  const std::size_t count = parameters.classes.size();
  const std::size_t d = parameters.n_features;
  Rounding worst;
  worst.summing_growth = summing_growth(parameters, whitening);
  std::vector<double> shift(d, 0.0);
  for (std::size_t k = 0; k < count; ++k) {
    for (std::size_t j = 0; j < d; ++j) {
      const double error = narrowing_error(parameters.means[k * d + j]);
      shift[j] = whitening.shared() ? std::max(shift[j], error) : error;
    }
    if (whitening.shared() && k + 1 < count) continue;
    std::vector<double> reach = deviations_of(parameters, k);
    for (double& value : reach) value *= typical_deviations;
    raise_to(worst.growth, whitening_growth(whitening, k, reach));
    raise_to(worst.narrow_shift, whitening_growth(whitening, k, shift));
  }
  return worst;
}

Rounding whitened_rounding(const ModelParameters& parameters, const Whitening& whitening,
                           const std::vector<double>& centre) {
  return {whitening_growth(whitening, 0, reach_from(centre, parameters)),
          whitening_growth(whitening, 0, narrowing_errors(centre)),
          summing_growth(parameters, whitening)};
}

// `growth` takes the worst case for each term, and `likely_growth` five deviations of the rounding
// of the partial sums.
Rounding linear_rounding(const ModelParameters& parameters, const double* panels, std::size_t count,
                         const std::vector<double>& centre, std::optional<std::size_t> run) {
  const std::size_t d = centre.size();
  const std::size_t length = run.value_or(features_per_run);
  const std::vector<double> deviations = deviations_of(parameters, 0);
  const std::vector<double> reach = reach_from(centre, parameters);
  const std::vector<double> shift = narrowing_errors(centre);
  const std::vector<double> extents = extents_of(parameters, centre, deviations, length);
  const auto runs = static_cast<double>(extents.size() - 1);
  Rounding worst;
  double likely = 0.0;
  for (std::size_t k = 0; k < count; ++k) {
    const double* slopes = panels + panel_start(k, d);
    Rounding rounding;
    double steepness = 0.0;
    double within_runs = 0.0;
    for (std::size_t first = 0; first < d; first += length) {
      double squares = 0.0;
      for (std::size_t j = first; j < std::min(d, first + length); ++j) {
        const double slope = std::abs(slopes[j * panel_rows]);
        rounding.growth += slope * reach[j];
        rounding.narrow_shift += slope * shift[j];
        squares += (slope * deviations[j]) * (slope * deviations[j]);
      }
      steepness += squares;
      within_runs += squares * std::pow(extents[first / length], 2);
    }
    const double whole = steepness * std::pow(extents.back(), 2);
    raise_to(likely,
             1.5 * std::sqrt(static_cast<double>(length) * within_runs + (runs + 4.0) * whole));
    raise_to(worst.growth, rounding.growth * (2.0 + std::sqrt(static_cast<double>(d))));
    raise_to(worst.narrow_shift, rounding.narrow_shift);
  }
  if (run) worst.likely_growth = likely;
  return worst;
}

}  // namespace fastbayes::detail
