// Takes the steps of a fit in order: it learns the encoding, estimates the classes, splits them,
// adds the raw columns' moments, and refines.
#include "training/table_fit.hpp"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "estimation/diagnosis.hpp"
#include "estimation/estimate.hpp"
#include "model/encoded_models.hpp"
#include "support/text.hpp"
#include "training/column_moments.hpp"
#include "training/em.hpp"
#include "training/learn_encoding.hpp"
#include "training/phases.hpp"
#include "training/refinement.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// Returns the numbers that are in both sorted lists.
std::vector<size_t> those_among(const std::vector<size_t>& some,
                                const std::vector<size_t>& others) {
  std::vector<size_t> both;
  std::set_intersection(some.begin(), some.end(), others.begin(), others.end(),
                        std::back_inserter(both));
  return both;
}

// Rewrites the estimate's first warning, which lists all the features that it left out. Most are
// redundant only because of the encoding. The user needs to hear only of the ignored columns that
// were redundant before it.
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

bool asks_for_mixture(const TableOptions& options) {
  return options.mixture.components != std::vector<size_t>{1};
}

SharedModel split_if_asked(SharedModel plain, const LabelledRows& features,
                           const TableOptions& options, const Execution& execution,
                           const Expect& over_all = nullptr) {
  if (!asks_for_mixture(options)) return plain;
  return fit_mixture(*plain, features, options.mixture, execution, over_all);
}

// Returns the model of the raw columns, given that of the encoded features.
SharedModel with_columns(const ModelState& model, const LearnedEncoding& learned,
                         ColumnMoments moments) {
  const SharedModel encoded = with_encoding(model, learned.encoder(), std::move(moments.means),
                                            std::move(moments.covariances));
  return with_warning_of_columns(*encoded, moments.redundant);
}

SharedModel refined_if_asked(SharedModel model, const LabelledRows& features,
                             const TableOptions& options, const Execution& execution,
                             const Expect& over_all = nullptr) {
  if (!options.refinement) return model;
  ModelParts tempered = *model;
  tempered.temperature = options.refinement_temperature;
  return refined(make_model(std::move(tempered)), features, *options.refinement, execution,
                 over_all);
}

// Returns the sample's weights, scaled so that each class's add up to the model's count.
std::vector<double> weights_of_whole_classes(const LabelledRows& sample, const ModelState& model) {
  std::vector<double> weights(sample.rows.rows(), 0.0);
  const std::vector<ClassRows> classes = rows_by_class(sample, model.classes());
  for (size_t k = 0; k < classes.size(); ++k) {
    for (const size_t row : classes[k].rows)
      weights[row] = sample.weight_of(row) * (model.counts()[k] / classes[k].weight);
  }
  return weights;
}

}  // namespace

SharedModel fit_table(const LabelledRows& data, const TableOptions& options,
                      const Execution& execution) {
  check_options(options.estimate);
  check_options(options.mixture);
  if (options.refinement) check_strength(*options.refinement);
  // Only the long steps, EM and refinement, have phases of progress. A fit with neither keeps an
  // empty phase for EM, so that it too goes from 0 to the end.
  const size_t em_phases = asks_for_mixture(options) || !options.refinement ? 1 : 0;
  const Phases phases(execution, data.rows.rows(), em_phases + (options.refinement ? 1 : 0));
  const Execution at_start = phases.at_start_of(0);
  const LearnedEncoding learned(data, options, at_start);
  const internal::EncodedRows encoded =
      learned.encoded_rows(LearnedEncoding::Weightless::ignored, at_start);
  const LabelledRows features{encoded.view(), data.labels, data.weights};
  SharedModel model =
      estimate(accumulate(features, options.structure, learned.feature_names(), at_start),
               options.estimate, at_start);
  model = split_if_asked(model, features, options, phases.during(0));
  model = with_columns(*model, learned,
                       column_moments_of(*model, data, learned.rows(), features.rows, options,
                                         phases.at_start_of(em_phases)));
  return refined_if_asked(model, features, options, phases.during(em_phases));
}

SharedModel fit_in_passes(const LabelledRows& sample, const TableOptions& options, bool encodes,
                          const OverAllBlocks& run_pass, const Execution& execution) {
  using Kind = BlockRequest::Kind;
  BlockRequest request{Kind::survey, classes_with_weight(sample), options.structure,
                       options.mixture.seed};
  const auto sums_of = [&](Kind kind, const std::vector<std::string>& names) {
    request.kind = kind;
    request.question.reset();
    Sums sums = run_pass(request).sums;
    if (sums.labels() != request.classes)
      fail("the rows changed between two passes over them; they must be the same each time");
    sums.feature_names = names;
    return sums;
  };
  const Expect over_all = [&](const Question& question, const Execution& /*execution*/) {
    request.kind = Kind::question;
    request.question = question;
    return run_pass(request);
  };

  std::optional<LearnedEncoding> learned;
  internal::EncodedRows encoded{};
  if (encodes) {
    request.encoders = {declared_columns(options, sample.rows.columns(), request.classes.size())};
    Survey survey(request.encoders.front(), request.classes.size());
    survey.totals = run_pass(request).totals;
    learned.emplace(sample, options, execution, &survey);
    request.encoders = learned->fold_encoders();
    request.gap_values = survey.class_means();
    encoded = learned->encoded_rows(LearnedEncoding::Weightless::ignored, execution);
  }
  SharedModel model =
      estimate(sums_of(Kind::moments, learned ? learned->feature_names() : options.feature_names),
               options.estimate, execution);
  const std::vector<double> weights = weights_of_whole_classes(sample, *model);
  const LabelledRows features{learned ? encoded.view() : sample.rows, sample.labels, weights};
  model = split_if_asked(model, features, options, execution, over_all);
  if (learned) {
    const Sums of_columns = sums_of(Kind::column_moments, options.feature_names);
    model = with_columns(*model, *learned,
                         column_moments_of(*model, sample, learned->rows(), features.rows, options,
                                           execution, &of_columns));
  }
  return refined_if_asked(model, features, options, execution, over_all);
}

}  // namespace fastbayes::detail
