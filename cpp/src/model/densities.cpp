// Builds the faster forms of a shared covariance, and allows each method in each precision only
// where its estimated rounding is within the tolerance.
#include "model/densities.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "model/method_rounding.hpp"
#include "model/rounding.hpp"
#include "support/checks.hpp"
#include "support/rows.hpp"

namespace fastbayes::detail {
namespace {

constexpr double log_two_pi = 1.8378770664093454836;

// A method may round half the squared distance of a typical row by this much.
constexpr double wide_distance_tolerance = 4e-12;
// Beyond this, squares in float32 leave its range.
constexpr double narrow_range = 1e15;
// A smaller model stays in the first-level cache in float64 too.
constexpr std::size_t least_narrowed_numbers = 2048;

// Temporaries for all the classes at once would double the model's memory.
constexpr std::size_t classes_per_batch = 48;

void pack_shared_forms(Densities& densities, const std::vector<double>& means) {
  const std::size_t d = densities.features;
  const double* centre = densities.centre.as<double>();
  const Whitening::Transposed transposed(densities.whitening, 0);
  Aligned<double> whitened_means(means.size());
  Aligned<double> panels(round_up(densities.count, panel_rows) * d);
  std::vector<double> first_slopes;
  const std::size_t step = classes_per_batch * d;
  for (std::size_t begin = 0; begin < means.size(); begin += step) {
    std::vector<double> centred(&means[begin], means.data() + std::min(begin + step, means.size()));
    for (std::size_t at = 0; at < centred.size(); at += d) {
      for (std::size_t j = 0; j < d; ++j) centred[at + j] -= centre[j];
    }
    const std::vector<double> whitened = densities.whitening.times(centred);
    const std::vector<double> slopes = transposed.times(whitened);
    std::copy(whitened.begin(), whitened.end(), &whitened_means[begin]);
    if (begin == 0) first_slopes.assign(slopes.data(), slopes.data() + d);
    for (std::size_t at = 0; at < whitened.size(); at += d) {
      const double* mean = &whitened[at];
      densities.linear_offsets.push_back(-0.5 * std::inner_product(mean, mean + d, mean, 0.0));
      // Odds need only differences, and a first row of zeros need not be computed.
      double* row = &panels[panel_start((begin + at) / d, d)];
      for (std::size_t j = 0; j < d; ++j) row[j * panel_rows] = slopes[at + j] - first_slopes[j];
    }
  }
  densities.whitened_means = Numbers(std::move(whitened_means));
  densities.linear_panels = Numbers(std::move(panels));
}

void add_shared_forms(Densities& densities, const ModelParameters& parameters,
                      const Rounding& differences) {
  const std::vector<double> centre = common_centre(parameters.means, deviations_of(parameters, 0));

  densities.centre = Numbers(centre);
  pack_shared_forms(densities, parameters.means);

  // Spherical differences cost no more than whitened ones.
  if (densities.whitening.type() != CovarianceType::spherical) {
    const Rounding rounding = whitened_rounding(parameters, densities.whitening, centre);
    const auto is_within = [&](double tolerance) {
      return rounding.wide() <= std::max(tolerance, 8.0 * differences.wide());
    };
    if (is_within(wide_tolerance)) densities.wide_methods.odds = Method::whitened;
    if (is_within(wide_distance_tolerance)) densities.wide_methods.distances = Method::whitened;
    if (rounding.narrow() <= narrow_tolerance) {
      densities.narrow_methods = {Method::whitened, Method::whitened};
    } else if (densities.wide_methods.odds == Method::whitened) {
      densities.narrow_methods = {};
    }
  }
  const Rounding rounding = linear_rounding(
      parameters, densities.linear_panels.as<double>(), densities.count, centre,
      longest_sum(densities) < densities.features ? std::optional(features_per_run) : std::nullopt);
  if (rounding.wide() <= wide_tolerance) {
    densities.wide_methods.odds = Method::linear;
    // The linear form in float64 is faster than distances in float32, and exact far out.
    densities.narrow_methods.odds = std::nullopt;
  }
  if (rounding.narrow() <= narrow_tolerance) densities.narrow_methods.odds = Method::linear;
}

bool fits_narrow_range(const std::vector<double>& largest_coefficients,
                       const ModelParameters& parameters, std::size_t count) {
  const std::vector<std::size_t> used =
      features_in_use(parameters.n_features, parameters.ignored_features);
  for (std::size_t k = 0; k < covariance_count(parameters.structure, count); ++k) {
    const std::vector<double> deviations = deviations_of(parameters, k);
    for (const std::size_t j : used) {
      if (largest_coefficients[j] > narrow_range || deviations[j] > narrow_range) return false;
    }
  }
  return true;
}

// A copy in float32 is otherwise made at its first use, and one row must allocate nothing.
void make_narrow_copies(const Densities& densities) {
  for (const std::optional<Method> method :
       {densities.narrow_methods.odds, densities.narrow_methods.distances}) {
    if (method) densities.origin<float>(*method);
    if (method == Method::linear) densities.linear_panels.as<float>();
    if (method == Method::whitened) {
      densities.coefficients.as<float>();
      densities.whitened_gaussians<float>();
    }
    if (method == Method::differences) densities.gaussians<float>();
  }
}

}  // namespace

Densities::Densities(const ModelParameters& parameters, Whitening factors)
    : count(parameters.classes.size()),
      features(parameters.n_features),
      whitening(std::move(factors)),
      coefficients(Numbers::over(whitening.coefficients())),
      means(Numbers::over(parameters.means)),
      zeros(std::vector<double>(std::max(count, features), 0.0)),
      largest_coefficients(features, 0.0),
      wide_methods{Method::differences, Method::differences} {
  const auto dimensions = static_cast<double>(features - parameters.ignored_features.size());
  for (std::size_t k = 0; k < count; ++k) {
    log_peaks.push_back(-0.5 * (dimensions * log_two_pi + whitening.log_determinant(k)));
    if (k > 0 && whitening.shared()) continue;
    whitening.raise_to_largest(k, largest_coefficients);
  }

  const Rounding differences = differences_rounding(parameters, whitening);
  if (differences.narrow() <= narrow_tolerance) narrow_methods = wide_methods;
  if (whitening.shared()) add_shared_forms(*this, parameters, differences);
  in_narrow_range = fits_narrow_range(largest_coefficients, parameters, count);
  if (!in_narrow_range) narrow_methods = {};
  narrows_few_rows =
      whitening.coefficients().size() + parameters.means.size() >= least_narrowed_numbers;
  if (narrows_few_rows) make_narrow_copies(*this);
}

// With x - m as one more column of the matrix, the last column of its upper Cholesky factor is
// W (x - m).
std::vector<double> log_densities_once(const ModelParameters& parameters, const MatrixView& row) {
  if (parameters.structure.type != CovarianceType::full || parameters.structure.shared) return {};
  const std::size_t d = parameters.n_features;
  const std::vector<std::size_t> used = features_in_use(d, parameters.ignored_features);
  const std::size_t size = used.size();
  const std::size_t stride = round_up(size + 1, step_rows);
  Aligned<double> upper(round_up(size, panel_rows) * stride);
  std::vector<double> x(d);
  read_row(row, 0, x.data());
  std::vector<double> scores;
  for (std::size_t k = 0; k < parameters.classes.size(); ++k) {
    const double* covariance = &parameters.covariances[k * d * d];
    for (std::size_t i = 0; i < size; ++i) {
      const double* from = covariance + used[i] * d;
      double* to = &upper[i * stride];
      // Stale numbers beside the diagonal would grow from class to class, and slow the kernel.
      for (std::size_t j = i / step_rows * step_rows; j < size; ++j) to[j] = from[used[j]];
      to[size] = x[used[i]] - parameters.means[k * d + used[i]];
    }
    kernels().scatter.cholesky({upper.data(), size, size + 1, stride}, false);
    double sum = static_cast<double>(size) * log_two_pi;
    for (std::size_t i = 0; i < size; ++i) {
      const double pivot = upper[i * (stride + 1)] * upper[i * (stride + 1)];
      if (!(pivot > 1e-9 * covariance[used[i] * (d + 1)])) return {};
      sum += std::log(pivot) + upper[i * stride + size] * upper[i * stride + size];
    }
    if (!std::isfinite(sum)) return {};
    scores.push_back(-0.5 * sum);
  }
  return scores;
}

}  // namespace fastbayes::detail
