// Checks a rule's options, and turns its outlier level or distance into a limit for each Gaussian.
#include "model/policy.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "support/text.hpp"

namespace fastbayes::detail {
namespace {

// It is finite, since the scorers would take infinity for overflow.
constexpr double limit_that_no_row_meets = -1.0;

double dimensions_of(const ModelState& model) {
  return static_cast<double>(model.moments().n_features - model.moments().ignored_features.size());
}

// Returns whether a limit on squared distances shows that each feature adds less than 1 to them.
// Without shrinkage, it does so only if the chi-square law would have almost no row within it.
bool shows_overlapping_features(double squared, const ModelState& whole) {
  constexpr double implausible_tail = 1.0 - 1e-6;
  const std::vector<double>& amounts = whole.shrinkage();
  const bool is_shrunk =
      std::any_of(amounts.begin(), amounts.end(), [](double amount) { return amount > 0.0; });
  const double d = dimensions_of(whole);
  return squared < d && (is_shrunk || DistanceLaw::chi_square(d).tail(squared) > implausible_tail);
}

// Returns the limit over a marginal's features that about as many rows exceed as exceed `squared`
// over all features.
double limit_for_marginal(double squared, const ModelState& whole, const ModelState& marginal) {
  const double d = dimensions_of(whole);
  const double present = dimensions_of(marginal);
  if (!shows_overlapping_features(squared, whole)) return at_same_tail(squared, d, present);
  // The features that are present make up for part of the others. The lower the limit is beside the
  // chi-square's mean, the more they do, and the less of it the gaps take away.
  return squared * (1.0 - (squared / d) * (1.0 - present / d));
}

}  // namespace

double marker_of(const RuleOptions& options) {
  return options.nodata.value_or(std::numeric_limits<double>::quiet_NaN());
}

double narrowed_marker(double marker) {
  const double narrow = static_cast<float>(marker);
  return std::isinf(narrow) || narrow == 0.0 ? marker : narrow;
}

Policy::Policy(std::size_t classes, std::shared_ptr<const Costs> given_costs,
               const RuleOptions& given_options)
    : costs(std::move(given_costs)),
      options(given_options),
      costed_actions(costs ? costs->actions : classes),
      marker(marker_of(options)),
      narrow_marker(narrowed_marker(marker)) {
  if (options.missing != Missing::raise && options.missing != Missing::marginalize) {
    fail("unknown way to treat missing features");
  }
  if (const double level = options.outlier_level.value_or(0.5); !(level > 0.0 && level < 1.0)) {
    fail("outlier_level is ", level, ", but must be between 0 and 1, such as 0.01");
  }
  if (const double distance = options.outlier_distance.value_or(1.0);
      !(distance >= 0.0 && distance <= 1e150)) {
    fail("outlier_distance is ", distance, ", but must be finite and not negative");
  }
  if (options.outlier_level && options.outlier_distance)
    fail("give an outlier_level or an outlier_distance, not both");
}

void Policy::fit_to(const ModelState& model, const ModelState& whole) {
  if (!finds_outliers()) return;
  std::vector<double> limits;
  if (options.outlier_distance) {
    // The slack keeps a row at exactly that distance inside, whatever the rounding of the root.
    const double squared = std::pow(*options.outlier_distance, 2) * (1.0 + 1e-12);
    limits.assign(model.components->densities.count, limit_for_marginal(squared, whole, model));
  } else {
    for (const DistanceLaw& law : model.components->laws().of_component) {
      limits.push_back(law.limit(*options.outlier_level));
    }
  }
  for (std::size_t m = 0; m < limits.size(); ++m) {
    if (!model.has_share(m)) limits[m] = limit_that_no_row_meets;
  }
  outlier_limits = Numbers(limits);
}

bool Policy::is_missing(double value) const {
  if (!std::isnan(value)) return value == marker || value == narrow_marker;
  return options.missing == Missing::marginalize || (options.nodata && std::isnan(marker));
}

}  // namespace fastbayes::detail
