// Folds a model's priors, shares and biases into the offsets that the scorers add. What few queries
// need is built at its first use.
#include "model/state.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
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

std::vector<double> plus(std::vector<double> offsets, const std::vector<double>& terms) {
  for (std::size_t m = 0; m < offsets.size(); ++m) offsets[m] += terms[m];
  return offsets;
}

std::vector<double> plus(std::vector<double> offsets, double term) {
  for (double& offset : offsets) offset += term;
  return offsets;
}

double greatest_possible_bias(const ModelParts& model) {
  double greatest = -std::numeric_limits<double>::infinity();
  for (std::size_t k = 0; k < model.priors.size(); ++k) {
    if (model.priors[k] > 0.0) greatest = std::max(greatest, model.biases[k]);
  }
  return greatest;
}

// Returns the Gaussians' offsets with term(m) added for each component m. Only the absolute ones
// also get `common`.
template <class Term>
Offsets offsets_with(const Densities& densities, Term term, double common = 0.0) {
  std::vector<double> terms;
  for (std::size_t m = 0; m < densities.count; ++m) terms.push_back(term(m));
  return {Numbers(plus(plus(densities.log_peaks, terms), common)),
          Numbers(relative_to_greatest(plus(relative_to_greatest(densities.log_peaks), terms))),
          Numbers(plus(densities.linear_offsets, terms))};
}

void check_calibration(const ModelState& model) {
  if (!(model.temperature >= 1e-12 && model.temperature <= 1e12)) {
    fail("the temperature is ", model.temperature, ", but must be positive, from 1e-12 to 1e12");
  }
  if (model.biases.size() != model.priors.size()) {
    fail("there are ", model.biases.size(), " biases for ", model.priors.size(), " classes");
  }
  for (std::size_t k = 0; k < model.biases.size(); ++k) {
    if (std::abs(model.biases[k]) <= 1e12) continue;
    fail("the bias of class ", model.classes()[k], " is ", model.biases[k],
         "; biases must be finite, and within 1e12");
  }
}

}  // namespace

Components::Components(ModelParameters checked, Provenance origin, Whitening whitening)
    : parameters(std::move(checked)),
      provenance(std::move(origin)),
      densities(parameters, std::move(whitening)) {
  parameters.priors.clear();
  // A bad FASTBAYES_ISA is reported here, and one-row calls find the choice already made.
  kernels();
  // Cheap laws are found at once, so that a first p-value on one row allocates nothing.
  if (has_plain_laws(parameters, provenance)) laws();
}

const DistanceLaws& Components::laws() const {
  return laws_.get([this] { return distance_laws(parameters, provenance, densities.whitening); });
}

const Screen& Components::screen() const {
  return screen_.get([this] { return Screen(parameters, densities); });
}

const Precisions& Components::precisions() const {
  return precisions_.get([this] { return Precisions(densities); });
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
  if (biases.empty()) biases.assign(priors.size(), 0.0);
  check_calibration(*this);
  // What the biases have in common is taken out before it can round the priors or the scores.
  const double common_bias = greatest_possible_bias(*this);
  std::vector<double> of_class;
  for (std::size_t k = 0; k < priors.size(); ++k)
    of_class.push_back(std::log(priors[k]) + (biases[k] - common_bias));
  class_offsets = {Numbers(plus(of_class, common_bias)), Numbers(relative_to_greatest(of_class))};
  bias_offsets = {Numbers::over(biases), Numbers(relative_to_greatest(biases))};
  const auto [least, greatest] = std::minmax_element(biases.begin(), biases.end());
  bias_range = *greatest - *least;
  for (std::size_t k = 0; k < priors.size(); ++k) {
    if (priors[k] > 0.0)
      least_class_offset = std::min(least_class_offset, class_offsets.for_odds.as<double>()[k]);
  }

  const Densities& densities = components->densities;
  std::vector<double> nearest(densities.count, 0.0);
  for (std::size_t m = 0; m < densities.count; ++m) {
    if (!has_share(m)) nearest[m] = -std::numeric_limits<double>::infinity();
  }
  for_nearest = Numbers(nearest);
  const auto log_share = [&](std::size_t m) { return std::log(share_of(m)); };
  without_priors = offsets_with(densities, log_share);
  with_priors = offsets_with(
      densities, [&](std::size_t m) { return log_share(m) + std::log(priors[class_of(m)]); });
  const auto class_term = [&](std::size_t m) { return of_class[class_of(m)]; };
  if (needs_class_scores()) {
    for_posteriors = offsets_with(densities, [&](std::size_t m) {
      return std::isfinite(class_term(m)) ? log_share(m) : class_term(m);
    });
  } else {
    for_posteriors =
        is_calibrated() ? offsets_with(densities, class_term, common_bias) : with_priors;
  }
}

bool ModelState::is_calibrated() const {
  return temperature != 1.0 ||
         std::any_of(biases.begin(), biases.end(), [](double bias) { return bias != 0.0; });
}

std::size_t ModelState::axis_count() const {
  const auto in_use = [](const ModelParameters& of) {
    return of.n_features - of.ignored_features.size();
  };
  // Curves add features, but complete numbers get as many axes with an encoding as without one.
  const ModelParameters& columns =
      encoder && !encoder->takes_gaps ? moments_of_columns() : moments();
  return std::min({priors.size() - 1, in_use(moments()), in_use(columns)});
}

const FisherAxes& ModelState::axes() const {
  return axes_.get([this] {
    const Whitening& own = components->densities.whitening;
    const ModelParameters& of = encoder ? moments() : moments_of_columns();
    if (own.shared() && !mixture) return fisher_axes(of, priors, own, axis_count());
    // The classes are weighted by their counts if those are known, which gives the pooled
    // covariance, and else by their priors.
    const std::vector<double>& shares = counts().empty() ? priors : counts();
    return fisher_axes(of, priors,
                       pooled_whitening(of, of.structure.shared ? std::vector{1.0} : shares),
                       axis_count());
  });
}

const Baseline& ModelState::baseline() const {
  return baseline_.get([this] {
    const std::vector<double>& means = (encoder ? moments() : moments_of_columns()).means;
    std::vector<double> row(components->densities.features, 0.0);
    for (std::size_t at = 0; at < means.size(); ++at)
      row[at % row.size()] += priors[at / row.size()] * means[at];
    return Baseline(std::move(row), components->parameters, components->densities, groups(),
                    without_priors.absolute.as<double>());
  });
}

void set_membership(ModelParts& parts, Membership membership) {
  auto mixture = std::make_shared<Mixture>(std::move(membership), parts.components->parameters,
                                           parts.components->provenance);
  if (parts.encoder) mixture->column_moments = moments_of(*mixture, *parts.column_moments);
  parts.mixture = std::move(mixture);
}

SharedModel with_means(const ModelState& model, std::vector<double> means,
                       std::vector<Label> classes, std::vector<double> priors) {
  ModelParameters parameters = model.components->parameters;
  if (model.encoder) {
    fail(
        "the Gaussians of a model with an encoding are over its encoded features; give new means "
        "to its encoded model, or fit without an encoding");
  }
  if (model.components->provenance.refinement != 0.0) {
    fail(
        "a refined model's biases suit only its own moved means; give new means to a model that "
        "was fitted with refinement=None");
  }
  if (!parameters.structure.shared || model.mixture) {
    fail("new means need one Gaussian a class and a shared covariance; ",
         model.mixture ? "give them to the mixture's components" : "fit with shared=True");
  }
  if (classes.empty() && means.size() != parameters.means.size()) {
    fail("there are ", means.size() / parameters.n_features, " means for the model's ",
         model.priors.size(), " classes; give their classes too");
  }
  if (classes.empty() && priors.empty()) priors = model.priors;
  parameters.priors = std::move(priors);
  parameters.means = std::move(means);
  if (!classes.empty()) parameters.classes = std::move(classes);
  check_parameters(parameters);

  std::map<Label, double> bias_of;
  for (std::size_t k = 0; k < model.biases.size(); ++k)
    bias_of[model.classes()[k]] = model.biases[k];
  ModelParts parts = model;
  parts.priors = parameters.priors;
  parts.biases.clear();
  for (const Label& label : parameters.classes) parts.biases.push_back(bias_of[label]);
  parts.components = std::make_shared<const Components>(std::move(parameters), Provenance{},
                                                        model.components->densities.whitening);
  return make_model(std::move(parts));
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
