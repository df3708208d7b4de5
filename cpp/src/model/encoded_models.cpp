// Keeps a model's encoder, its Gaussians and the moments of its raw columns in step as columns or
// features are dropped.
#include "model/encoded_models.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "model/parameters.hpp"
#include "support/checks.hpp"
#include "support/text.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// A column is ignored if all its features are.
std::vector<size_t> ignored_columns(const Encoder& encoder, const std::vector<size_t>& ignored) {
  std::vector<size_t> columns;
  for (size_t j = 0; j < encoder.columns.size(); ++j) {
    const auto from = std::lower_bound(ignored.begin(), ignored.end(), encoder.starts[j]);
    const auto to = std::lower_bound(ignored.begin(), ignored.end(), encoder.starts[j + 1]);
    if (static_cast<size_t>(to - from) == encoder.columns[j].features.size()) columns.push_back(j);
  }
  return columns;
}

// Returns the parts of the model over some of its encoded features, without the encoding.
ModelParts over_features(const ModelState& model, const std::vector<size_t>& features,
                         const Execution& execution) {
  return *with_edited_parameters(*without_encoding(model), execution,
                                 [&](ModelParameters& parameters) {
                                   keep_features(parameters, features);
                                   check_parameters(parameters);
                                 });
}

bool is_measured(const FeatureMap& feature) {
  return feature.role == FeatureMap::Role::number || feature.role == FeatureMap::Role::rank ||
         feature.role == FeatureMap::Role::curve;
}

RuleOptions with_nan_for_nodata(RuleOptions options) {
  if (options.nodata) options.nodata = std::numeric_limits<double>::quiet_NaN();
  return options;
}

RuleOptions without_outliers(RuleOptions options) {
  options.outlier_level = options.outlier_distance = std::nullopt;
  return options;
}

}  // namespace

SharedModel with_encoding(ModelParts parts, EncoderParts encoder, std::vector<double> means,
                          std::vector<double> covariances) {
  const ModelParameters& features = parts.components->parameters;
  parts.encoder = std::make_shared<const Encoder>(std::move(encoder));
  const size_t d = parts.encoder->columns.size();
  const size_t count = features.classes.size();
  const auto is_finite = [](double value) { return std::isfinite(value); };
  if (parts.encoder->features() != features.n_features || means.size() != count * d ||
      covariances.size() != covariance_count(features.structure, count) *
                                covariance_size(features.structure.type, d) ||
      !std::all_of(means.begin(), means.end(), is_finite) ||
      !std::all_of(covariances.begin(), covariances.end(), is_finite)) {
    fail("the encoding does not fit the Gaussians");
  }
  parts.column_moments = std::make_shared<const ModelParameters>(
      ModelParameters{features.structure,
                      d,
                      std::move(means),
                      std::move(covariances),
                      {},
                      features.classes,
                      parts.encoder->names,
                      ignored_columns(*parts.encoder, features.ignored_features)});
  if (parts.mixture) set_membership(parts, *parts.mixture);
  return make_model(std::move(parts));
}

SharedModel without_encoding(const ModelState& model) {
  ModelParts parts = model;
  parts.encoder = nullptr;
  parts.column_moments = nullptr;
  parts.class_moments = nullptr;
  return make_model(std::move(parts));
}

SharedModel marginal_of_columns(const ModelState& model, const std::vector<size_t>& columns,
                                const Execution& execution) {
  ModelParameters moments = *model.column_moments;
  keep_features(moments, columns);
  const Encoder& whole = *model.encoder;
  EncoderParts encoder = whole;
  encoder.names = moments.feature_names;
  encoder.columns.clear();
  std::vector<size_t> features;
  for (const size_t j : columns) {
    encoder.columns.push_back(whole.columns[j]);
    for (size_t f = whole.starts[j]; f < whole.starts[j + 1]; ++f) features.push_back(f);
  }
  return with_encoding(over_features(model, features, execution), std::move(encoder),
                       std::move(moments.means), std::move(moments.covariances));
}

SharedModel outlier_model(const ModelState& model) {
  const Encoder& whole = *model.encoder;
  EncoderParts encoder = whole;
  encoder.extends_ranks = true;
  std::vector<size_t> features;
  for (size_t j = 0; j < whole.columns.size(); ++j) {
    encoder.columns[j].features.clear();
    for (size_t f = whole.starts[j]; f < whole.starts[j + 1]; ++f) {
      const FeatureMap& feature = whole.columns[j].features[f - whole.starts[j]];
      if (!is_measured(feature)) continue;
      encoder.columns[j].features.push_back(feature);
      features.push_back(f);
    }
  }
  if (features.empty()) {
    fail(
        "outliers are judged by a row's numbers, since a rare level is no fault, but all this "
        "model's columns are categories; leave out outlier_level and outlier_distance");
  }
  ModelParts parts = features.size() == whole.features()
                         ? ModelParts(model)
                         : over_features(model, features, Execution{1});
  return with_encoding(std::move(parts), std::move(encoder), model.column_moments->means,
                       model.column_moments->covariances);
}

EncodedPolicies::EncodedPolicies(const ModelState& model, const Policy& policy)
    : deciding(model.priors.size(), policy.costs,
               without_outliers(with_nan_for_nodata(policy.options))) {
  if (!policy.finds_outliers()) return;
  for_outliers = outlier_model(model);
  finding_outliers.emplace(model.priors.size(), nullptr, with_nan_for_nodata(policy.options));
  finding_outliers->fit_to(*for_outliers, *for_outliers);
}

}  // namespace fastbayes::detail
