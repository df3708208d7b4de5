#include "model/state.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "fastbayes/error.hpp"
#include "support/access.hpp"
#include "support/checks.hpp"
#include "support/text.hpp"

namespace fastbayes::detail {
namespace {

std::vector<double> relative_to_greatest(std::vector<double> values) {
  const double greatest = *std::max_element(values.begin(), values.end());
  for (double& value : values) value -= greatest;
  return values;
}

std::vector<double> plus_log_priors(std::vector<double> offsets,
                                    const std::vector<double>& priors) {
  for (std::size_t k = 0; k < offsets.size(); ++k) offsets[k] += std::log(priors[k]);
  return offsets;
}

std::string covariance_name(const ModelParameters& parameters, std::size_t k) {
  return parameters.structure.shared ? "the shared covariance"
                                     : text("the covariance of class ", parameters.classes[k]);
}

void symmetrise(ModelParameters& parameters, std::size_t k) {
  const std::size_t d = parameters.n_features;
  double* matrix = parameters.covariances.data() + k * d * d;
  for (std::size_t i = 0; i < d; ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      double& below = matrix[i * d + j];
      double& above = matrix[j * d + i];
      if (below == above) continue;
      const double scale =
          std::sqrt(std::abs(matrix[i * (d + 1)])) * std::sqrt(std::abs(matrix[j * (d + 1)]));
      // Loose enough for a covariance that was computed in float32.
      if (std::abs(below - above) > 1e-6 * scale) {
        fail(covariance_name(parameters, k), " is not symmetric: row ", i, ", column ", j, " is ",
             below, ", but row ", j, ", column ", i, " is ", above);
      }
      below = above = 0.5 * below + 0.5 * above;
    }
  }
}

void check_values(ModelParameters& parameters) {
  const std::size_t d = parameters.n_features;
  for (std::size_t at = 0; at < parameters.means.size(); ++at) {
    if (!std::isfinite(parameters.means[at])) {
      fail("the mean of class ", parameters.classes[at / d], " is ", parameters.means[at], " in ",
           named_features({at % d}, parameters.feature_names), "; means must be finite");
    }
  }
  const std::size_t size = covariance_size(parameters.structure.type, d);
  for (std::size_t at = 0; at < parameters.covariances.size(); ++at) {
    if (!std::isfinite(parameters.covariances[at])) {
      fail(covariance_name(parameters, at / size), " holds ", parameters.covariances[at],
           "; covariances must be finite");
    }
  }
  if (parameters.structure.type != CovarianceType::full) return;
  for (std::size_t k = 0; k * size < parameters.covariances.size(); ++k) symmetrise(parameters, k);
}

}  // namespace

ClassState::ClassState(ModelParameters checked, Provenance origin, Whitening whitening)
    : parameters(std::move(checked)),
      provenance(std::move(origin)),
      densities(parameters, std::move(whitening)),
      log_peaks(densities.log_peaks),
      relative_log_peaks(relative_to_greatest(densities.log_peaks)),
      linear_offsets(densities.linear_offsets) {
  // So that a first p-value on one row allocates nothing, unless the laws are costly.
  if (has_plain_laws(parameters, provenance)) laws();
}

const DistanceLaws& ClassState::laws() const {
  return laws_.get([this] { return distance_laws(parameters, provenance, densities.whitening); });
}

ModelState::ModelState(std::shared_ptr<const ClassState> shared_part,
                       std::vector<double> given_priors)
    : classes(std::move(shared_part)),
      priors(checked_priors(std::move(given_priors), classes->parameters.classes)),
      discriminant_offsets(plus_log_priors(classes->densities.log_peaks, priors)),
      odds_offsets(relative_to_greatest(
          plus_log_priors(relative_to_greatest(classes->densities.log_peaks), priors))),
      linear_odds_offsets(plus_log_priors(classes->densities.linear_offsets, priors)) {}

std::size_t ModelState::axis_count() const {
  const ModelParameters& parameters = classes->parameters;
  return std::min(priors.size() - 1, parameters.n_features - parameters.ignored_features.size());
}

const FisherAxes& ModelState::axes() const {
  return axes_.get([this] { return find_fisher_axes(*this); });
}

Whitening pooled_whitening(const ModelParameters& parameters, const std::vector<double>& shares) {
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  const std::size_t size = parameters.covariances.size() / shares.size();
  ModelParameters pooled;
  pooled.structure = {parameters.structure.type, true};
  pooled.n_features = parameters.n_features;
  pooled.ignored_features = parameters.ignored_features;
  pooled.covariances.assign(size, 0.0);
  for (std::size_t k = 0; k < shares.size(); ++k) {
    for (std::size_t i = 0; i < size; ++i) {
      pooled.covariances[i] += shares[k] / total * parameters.covariances[k * size + i];
    }
  }
  // A mean of positive definite matrices is one, so no allowance for rounding is needed.
  return {pooled, std::vector<double>(parameters.n_features, 0.0), Execution{1}};
}

void check_parameters(ModelParameters& parameters) {
  const std::size_t d = parameters.n_features;
  const std::size_t classes = d == 0 ? 0 : parameters.means.size() / d;
  check_model_size(parameters.structure, classes, d);
  if (classes == 0 || classes * d != parameters.means.size()) {
    fail("the means have ", parameters.means.size(), " numbers, which is not ", d,
         " for each of one or more classes");
  }
  const std::size_t numbers = covariance_count(parameters.structure, classes) *
                              covariance_size(parameters.structure.type, d);
  if (parameters.covariances.size() != numbers) {
    fail("the covariances have ", parameters.covariances.size(), " numbers, but need ", numbers);
  }
  if (parameters.classes.empty()) parameters.classes = numbered_labels(classes);
  if (parameters.classes.size() != classes) {
    fail("there are ", parameters.classes.size(), " class labels for ", classes, " means");
  }
  check_classes(parameters.classes);
  check_feature_names(parameters.feature_names, d);
  parameters.priors = checked_priors(std::move(parameters.priors), parameters.classes);

  std::vector<std::size_t>& ignored = parameters.ignored_features;
  std::sort(ignored.begin(), ignored.end());
  ignored.erase(std::unique(ignored.begin(), ignored.end()), ignored.end());
  if (!ignored.empty() && ignored.back() >= d) {
    fail("the ignored feature ", ignored.back(), " is not one of the ", d, " features");
  }
  check_values(parameters);
}

Model make_model(ModelParameters parameters, Provenance provenance, const Execution& execution) {
  Whitening whitening(parameters, {}, execution);
  if (!whitening.singular().empty()) {
    fail<SingularCovarianceError>(
        covariance_name(parameters, whitening.singular().front()),
        " is not positive definite; variances must be positive, and no feature may be an exact "
        "combination of others, unless it is among the ignored_features");
  }
  return make_model(std::move(parameters), std::move(provenance), std::move(whitening));
}

Model make_model(ModelParameters parameters, Provenance provenance, Whitening whitening) {
  // A bad FASTBAYES_ISA is reported here, and one-row calls find the choice already made.
  kernels();
  std::vector<double> priors = std::exchange(parameters.priors, {});
  auto classes = std::make_shared<const ClassState>(std::move(parameters), std::move(provenance),
                                                    std::move(whitening));
  return Access::model(std::make_shared<const ModelState>(std::move(classes), std::move(priors)));
}

}  // namespace fastbayes::detail
