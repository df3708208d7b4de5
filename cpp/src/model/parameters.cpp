// Checks sizes, labels and values, but not that a covariance is positive definite, which Whitening
// finds.
#include "model/parameters.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/checks.hpp"
#include "support/text.hpp"

namespace fastbayes::detail {
namespace {

// A lone Gaussian is one class with a shared covariance, and its label means nothing.
bool is_lone(const ModelParameters& parameters) {
  return parameters.structure.shared && parameters.classes.size() == 1;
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
      // The tolerance is loose enough for a covariance that was computed in float32.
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
      fail("the mean", is_lone(parameters) ? "" : text(" of class ", parameters.classes[at / d]),
           " is ", parameters.means[at], " in ", named_features({at % d}, parameters.feature_names),
           "; means must be finite");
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

std::string covariance_name(const ModelParameters& parameters, std::size_t k) {
  if (is_lone(parameters)) return "the covariance";
  return parameters.structure.shared ? "the shared covariance"
                                     : text("the covariance of class ", parameters.classes[k]);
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

void keep_features(ModelParameters& parameters, const std::vector<std::size_t>& features) {
  const std::size_t d = std::exchange(parameters.n_features, features.size());
  check_distinct({features.begin(), features.end()}, "features");
  const std::vector<std::string> names = std::exchange(parameters.feature_names, {});
  const std::vector<std::size_t> ignored = std::exchange(parameters.ignored_features, {});
  for (std::size_t i = 0; i < features.size(); ++i) {
    const std::size_t j = features[i];
    if (j >= d) fail("feature ", j, " is not one of the model's ", d, " features");
    if (!names.empty()) parameters.feature_names.push_back(names[j]);
    if (std::binary_search(ignored.begin(), ignored.end(), j))
      parameters.ignored_features.push_back(i);
  }
  const auto append = [&](const double* row, std::vector<double>& to) {
    for (const std::size_t j : features) to.push_back(row[j]);
  };
  const std::vector<double> means = std::exchange(parameters.means, {});
  for (std::size_t at = 0; at < means.size(); at += d) append(&means[at], parameters.means);
  const CovarianceType type = parameters.structure.type;
  if (type == CovarianceType::spherical) return;
  const std::vector<double> covariances = std::exchange(parameters.covariances, {});
  for (std::size_t at = 0; at < covariances.size(); at += covariance_size(type, d)) {
    if (type == CovarianceType::diag) {
      append(&covariances[at], parameters.covariances);
    } else {
      for (const std::size_t i : features) append(&covariances[at + i * d], parameters.covariances);
    }
  }
}

}  // namespace fastbayes::detail
