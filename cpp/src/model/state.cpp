#include "model/state.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "fastbayes/error.hpp"
#include "model/parameters.hpp"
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

}  // namespace

Components::Components(ModelParameters checked, Provenance origin, Whitening whitening)
    : parameters(std::move(checked)),
      provenance(std::move(origin)),
      densities(parameters, std::move(whitening)) {
  parameters.priors.clear();
  // A bad FASTBAYES_ISA is reported here, and one-row calls find the choice already made.
  kernels();
  // So that a first p-value on one row allocates nothing, unless the laws are costly.
  if (has_plain_laws(parameters, provenance)) laws();
}

const DistanceLaws& Components::laws() const {
  return laws_.get([this] { return distance_laws(parameters, provenance, densities.whitening); });
}

const Screen& Components::screen() const {
  return screen_.get([this] { return Screen(parameters, densities); });
}

std::shared_ptr<const Components> make_components(ModelParameters parameters, Provenance provenance,
                                                  const Execution& execution) {
  Whitening whitening(parameters, {}, execution);
  if (!whitening.singular().empty()) {
    fail<SingularCovarianceError>(
        covariance_name(parameters, whitening.singular().front()),
        " is not positive definite; variances must be positive, and no feature may be an exact "
        "combination of others, unless it is among the ignored_features");
  }
  return std::make_shared<const Components>(std::move(parameters), std::move(provenance),
                                            std::move(whitening));
}

ModelState::ModelState(ModelParts parts) : ModelParts(std::move(parts)) {
  priors = checked_priors(std::move(priors), classes());
  const std::vector<double>& peaks = components->densities.log_peaks;
  const std::vector<double>& linear = components->densities.linear_offsets;
  without_priors = {Numbers::over(peaks), Numbers(relative_to_greatest(peaks)),
                    Numbers::over(linear)};
  with_priors = {
      Numbers(plus_log_priors(peaks, priors)),
      Numbers(relative_to_greatest(plus_log_priors(relative_to_greatest(peaks), priors))),
      Numbers(plus_log_priors(linear, priors))};
}

std::size_t ModelState::axis_count() const {
  const ModelParameters& parameters = components->parameters;
  return std::min(priors.size() - 1, parameters.n_features - parameters.ignored_features.size());
}

const FisherAxes& ModelState::axes() const {
  return axes_.get([this] {
    const Whitening& own = components->densities.whitening;
    if (own.shared()) return fisher_axes(components->parameters, priors, own, axis_count());
    // By counts where they are known, which gives the pooled covariance, and else by priors.
    const std::vector<double>& counts = components->provenance.counts;
    return fisher_axes(components->parameters, priors,
                       pooled_whitening(components->parameters, counts.empty() ? priors : counts),
                       axis_count());
  });
}

SharedModel make_model(ModelParts parts) {
  return std::make_shared<const ModelState>(std::move(parts));
}

SharedModel make_model(ModelParameters parameters, Provenance provenance,
                       const Execution& execution) {
  std::vector<double> priors = parameters.priors;
  return make_model({make_components(std::move(parameters), std::move(provenance), execution),
                     std::move(priors)});
}

SharedModel make_model(ModelParameters parameters, Provenance provenance, Whitening whitening) {
  std::vector<double> priors = parameters.priors;
  return make_model({std::make_shared<const Components>(
                         std::move(parameters), std::move(provenance), std::move(whitening)),
                     std::move(priors)});
}

}  // namespace fastbayes::detail
