// Works out the screen's error bounds, by the steps of "Why the screen is safe" in
// docs/numerics.md.
#include "model/screen.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "model/rounding.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// This factor covers terms of second order, the float64 path's own rounding, and that of the bound
// itself.
constexpr double safety = 1.1;
// A class is out once it trails by 2.1 times the error. That factor is valid up to this relative
// error.
constexpr double most_relative = 0.02;
// A bound that is looser than this on a typical row would settle too few rows.
constexpr double most_absolute = 0.25;
// This is the relative rounding of forming a score from its parts, and from it the least score that
// still contends.
constexpr double score_rounding = 32 * narrow_roundoff;

// The whitened row's error is at most growth * roundoff * r + shift, at the true distance r.
struct WhiteningError {
  double growth = 0.0;
  double screen_shift = 0.0;
  double dense_shift = 0.0;
};

// Returns the correlation matrix's largest absolute row sum, which is at least its largest
// eigenvalue.
double correlation_norm(const ModelParameters& parameters, size_t k,
                        const std::vector<double>& deviations, const std::vector<size_t>& used) {
  if (parameters.structure.type != CovarianceType::full) return 1.0;
  const size_t d = parameters.n_features;
  double largest = 0.0;
  for (const size_t i : used) {
    const double* row = &parameters.covariances[(k * d + i) * d];
    double sum = 0.0;
    for (const size_t j : used) sum += std::abs(row[j]) / deviations[j];
    raise_to(largest, sum / deviations[i]);
  }
  return largest;
}

WhiteningError whitening_error(const ModelParameters& parameters, const Densities& densities,
                               const Aligned<double>& centre) {
  const size_t d = parameters.n_features;
  const std::vector<size_t> used = features_in_use(d, parameters.ignored_features);
  const bool full = parameters.structure.type == CovarianceType::full;
  WhiteningError worst;
  for (size_t k = 0; k < parameters.classes.size(); ++k) {
    const double* mean = &parameters.means[k * d];
    const std::vector<double> deviations = deviations_of(parameters, k);
    std::vector<double> row_sums(d, 0.0);
    std::vector<double> column_sums(d, 0.0);
    std::vector<double> screen_shifts(d, 0.0);
    std::vector<double> dense_shifts(d, 0.0);
    densities.whitening.for_each_entry(k, [&](size_t i, size_t j, double coefficient) {
      const double size = std::abs(coefficient);
      row_sums[i] += size * deviations[j];
      column_sums[j] += size * deviations[j];
      screen_shifts[i] += size * 2.0 * narrow_roundoff * std::abs(mean[j] - centre[j]);
      dense_shifts[i] += size * narrow_roundoff * std::abs(mean[j]);
    });
    const double kappa = std::sqrt(*std::max_element(row_sums.begin(), row_sums.end()) *
                                   *std::max_element(column_sums.begin(), column_sums.end()) *
                                   correlation_norm(parameters, k, deviations, used));
    raise_to(worst.growth, kappa * static_cast<double>((full ? d : 1) + 3));
    raise_to(worst.screen_shift, norm(screen_shifts));
    raise_to(worst.dense_shift, norm(dense_shifts));
  }
  return worst;
}

std::optional<ErrorBound> if_useful(double relative, double absolute, double per_norm, size_t d) {
  relative = safety * relative + score_rounding;
  // The small term stands for all that underflow can lose.
  absolute = safety * absolute + 1e-12;
  per_norm *= safety;
  if (!(relative <= most_relative &&
        absolute + per_norm * static_cast<double>(d) <= most_absolute)) {
    return std::nullopt;
  }
  return ErrorBound{static_cast<float>(relative), static_cast<float>(absolute),
                    static_cast<float>(per_norm)};
}

// `paths` is how many of the two scores that are compared were computed in float32.
std::optional<ErrorBound> distance_bound(double growth, double shift, double paths, size_t d) {
  const double typical = std::sqrt(static_cast<double>(d));
  const double of_squares = narrow_roundoff * (2.0 * growth + static_cast<double>(d + 2));
  return if_useful(paths * of_squares + shift / typical, 0.5 * shift * (typical + shift), 0.0, d);
}

void add_linear_bound(Screen& screen, const ModelParameters& parameters,
                      const Densities& densities) {
  const size_t d = densities.features;
  const std::vector<double> deviations = deviations_of(parameters, 0);
  double steepest = 0.0;
  std::vector<double> slope(d);
  for (size_t k = 0; k < densities.count; ++k) {
    const double* row = densities.linear_panels.as<double>() + panel_start(k, d);
    for (size_t j = 0; j < d; ++j) slope[j] = row[j * panel_rows] * deviations[j];
    raise_to(steepest, norm(slope));
  }
  const double half =
      0.5 * narrow_roundoff * static_cast<double>(longest_sum(densities) + 5) * steepest;
  const double typical = std::sqrt(static_cast<double>(d));
  screen.wide_bound = if_useful(0.0, half * typical, half / typical, d);
}

// The terms of both sums are at most those of |x|' |L| |x| + |slopes|' |x|.
void add_quadratic_form(Screen& screen, const ModelParameters& parameters,
                        const Densities& densities, const std::vector<double>& centred,
                        double growth) {
  const size_t d = densities.features;
  const std::vector<double> deviations = deviations_of(parameters, 0);
  std::vector<double> lower(d * d, 0.0);
  std::vector<double> slopes(d, 0.0);
  // The two squared distances together are below 2 (sharpness * norm + reach).
  double sharpness = 0.0;
  double reach = 0.0;
  for (size_t k = 0; k < 2; ++k) {
    const double sign = k == 0 ? -1.0 : 1.0;
    const std::vector<double> precision = densities.whitening.precision(k);
    const std::vector<double> whitened =
        densities.whitening.times({&centred[k * d], centred.data() + (k + 1) * d}, k);
    const std::vector<double> pull = densities.whitening.transposed_times(whitened, k);
    for (size_t i = 0; i < d; ++i) {
      for (size_t j = 0; j <= i; ++j)
        lower[i * d + j] += (i == j ? sign : 2.0 * sign) * precision[i * d + j];
      slopes[i] -= 2.0 * sign * pull[i];
      sharpness += precision[i * (d + 1)] * deviations[i] * deviations[i];
    }
    screen.form_constant += sign * norm(whitened) * norm(whitened);
    reach += norm(whitened) * norm(whitened);
  }
  // The largest row sum of the symmetric part is at least its norm.
  std::vector<double> sums(d, 0.0);
  std::vector<double> steepness(d);
  for (size_t i = 0; i < d; ++i) {
    steepness[i] = slopes[i] * deviations[i];
    for (size_t j = 0; j <= i; ++j) {
      const double half = 0.5 * std::abs(lower[i * d + j]) * deviations[i] * deviations[j];
      sums[i] += half;
      sums[j] += half;
    }
  }
  double curvature = 0.0;
  for (const double sum : sums) raise_to(curvature, sum);
  const double typical = std::sqrt(static_cast<double>(d));
  const double narrow = 0.5 * narrow_roundoff * static_cast<double>(2 * d + 8);
  // This covers the float64 rounding of the dense path, and of forming these terms.
  const double wide = 8.0 * wide_roundoff * (growth + static_cast<double>(d));
  screen.form_bound =
      if_useful(0.0,
                0.5 * narrow * norm(steepness) * typical + wide * reach +
                    score_rounding * std::abs(screen.form_constant),
                narrow * (curvature + 0.5 * norm(steepness) / typical) + wide * sharpness, d);
  const Aligned<double> panels =
      densities.whitening.packed([&](size_t i, size_t j) { return lower[i * d + j]; });
  screen.form_panels.assign(panels.begin(), panels.end());
  screen.form_slopes.assign(slopes.begin(), slopes.end());
}

void add_guess(Screen& screen, const ModelParameters& parameters, const Densities& densities,
               const std::vector<double>& centred) {
  const size_t d = densities.features;
  const Whitening pooled = pooled_whitening(parameters, std::vector<double>(densities.count, 1.0));
  const std::vector<double> whitened = pooled.times(centred);
  for (size_t at = 0; at < whitened.size(); at += d) {
    const double* mean = &whitened[at];
    screen.guess_offsets.push_back(
        static_cast<float>(-0.5 * std::inner_product(mean, mean + d, mean, 0.0)));
  }
  const Aligned<double> panels = pack_panels(pooled.transposed_times(whitened), d);
  screen.guess_panels.assign(panels.begin(), panels.end());
}

}  // namespace

Screen::Screen(const ModelParameters& parameters, const Densities& densities) {
  const size_t d = densities.features;
  const std::vector<double> deviations = deviations_of(parameters, 0);
  const std::vector<double> middle = common_centre(parameters.means, deviations);
  centre.assign(middle.begin(), middle.end());
  if (std::all_of(middle.begin(), middle.end(),
                  [](double value) { return narrowing_error(value) == 0.0; }))
    narrow_centre.assign(middle.begin(), middle.end());
  scales.assign(d, 0.0F);
  for (const size_t j : features_in_use(d, parameters.ignored_features))
    scales[j] = static_cast<float>(1.0 / deviations[j]);
  if (densities.whitening.shared()) {
    add_linear_bound(*this, parameters, densities);
    return;
  }
  std::vector<double> centred = parameters.means;
  for (size_t at = 0; at < centred.size(); ++at) centred[at] -= centre[at % d];
  means.assign(centred.begin(), centred.end());

  const WhiteningError error = whitening_error(parameters, densities, centre);
  wide_bound = distance_bound(error.growth, error.screen_shift, 1.0, d);
  narrow_bound = distance_bound(error.growth, error.screen_shift + error.dense_shift, 2.0, d);
  if (!wide_bound || densities.whitening.type() != CovarianceType::full) return;
  add_guess(*this, parameters, densities, centred);
  if (densities.count == 2) add_quadratic_form(*this, parameters, densities, centred, error.growth);
}

}  // namespace fastbayes::detail
