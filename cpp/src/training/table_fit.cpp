#include "training/table_fit.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "estimation/diagnosis.hpp"
#include "estimation/estimate.hpp"
#include "model/encoded_models.hpp"
#include "training/column_moments.hpp"
#include "training/em.hpp"
#include "training/learn_encoding.hpp"
#include "training/refinement.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

std::vector<size_t> those_among(const std::vector<size_t>& some,
                                const std::vector<size_t>& others) {
  std::vector<size_t> both;
  std::set_intersection(some.begin(), some.end(), others.begin(), others.end(),
                        std::back_inserter(both));
  return both;
}

// The estimate warned of all the features that it left out, but most are redundant only because of
// the encoding. The user needs to hear of those columns that were so before, and are now ignored.
SharedModel with_warning_of_columns(const ModelState& model, const Redundant& redundant) {
  const Components& components = *model.components;
  if (components.parameters.ignored_features.empty()) return make_model(model);
  const std::vector<size_t>& ignored = model.column_moments->ignored_features;
  Redundant own{those_among(redundant.constant, ignored), {}};
  for (const size_t j : those_among(redundant.dependent, ignored)) {
    // A combination of the places of levels means nothing.
    if (model.encoder->columns[j].levels.empty()) own.dependent.push_back(j);
  }
  Provenance provenance = components.provenance;
  if (own.constant.empty() && own.dependent.empty()) {
    provenance.warnings.erase(provenance.warnings.begin());
  } else {
    provenance.warnings.front() = describe_redundant(own, model.encoder->names);
  }
  ModelParts parts = model;
  parts.components = std::make_shared<const Components>(
      components.parameters, std::move(provenance), components.densities.whitening);
  return make_model(std::move(parts));
}

}  // namespace

SharedModel fit_table(const LabelledRows& data, const TableOptions& options,
                      const Execution& execution) {
  check_options(options.estimate);
  check_options(options.mixture);
  // Progress is in rows, and only the longest step reports how far it is.
  const size_t count = data.rows.rows();
  Execution quietly{execution.threads};
  if (execution.progress)
    quietly.progress = [&](size_t, size_t) { return execution.progress(0, count); };
  const LearnedEncoding learned(data, options, quietly);
  const internal::EncodedRows encoded =
      learned.encoded_rows(LearnedEncoding::Weightless::ignored, quietly);
  const LabelledRows features{encoded.view(), data.labels, data.weights};
  SharedModel model =
      estimate(accumulate(features, options.structure, learned.feature_names(), quietly),
               options.estimate, quietly);
  if (options.mixture.components != std::vector<size_t>{1})
    model = fit_mixture(*model, features, options.mixture, execution);

  if (execution.progress)
    quietly.progress = [&](size_t, size_t) { return execution.progress(count, count); };
  ColumnMoments moments =
      column_moments_of(*model, data, learned.rows(), features.rows, options, quietly);
  model = with_encoding(*model, learned.encoder(), std::move(moments.means),
                        std::move(moments.covariances));
  model = with_warning_of_columns(*model, moments.redundant);
  if (!options.refinement) return model;
  ModelParts tempered = *model;
  tempered.temperature = options.refinement_temperature;
  return refined(make_model(std::move(tempered)), features, *options.refinement, execution);
}

}  // namespace fastbayes::detail
