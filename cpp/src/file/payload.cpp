// Lays out each body as docs/file-format.md gives it, and rebuilds the object from its body and
// sections.
#include "file/payload.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "api/access.hpp"
#include "api/rule_state.hpp"
#include "estimation/stream.hpp"
#include "fastbayes/internal.hpp"
#include "file/labels.hpp"
#include "file/sections.hpp"
#include "model/grouping.hpp"
#include "model/parameters.hpp"
#include "model/state.hpp"
#include "support/checks.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;
using Doubles = std::vector<double>;

void write_optional(Writer& out, std::optional<double> value) {
  out.flag(value.has_value());
  if (value) out.value(*value);
}

std::optional<double> read_optional(Reader& in) {
  if (!in.flag()) return std::nullopt;
  return in.value<double>();
}

// The bodies of Moments and of a Model both start with this.
struct Layout {
  Structure structure;
  size_t features;
  std::vector<std::string> names;
};

void write_layout(Writer& out, const Layout& layout) {
  out.value(layout.structure.type);
  out.flag(layout.structure.shared);
  out.count(layout.features);
  write_texts(out, layout.names);
}

Layout read_layout(Reader& in) {
  // A braced list is evaluated in order.
  return {{static_cast<CovarianceType>(in.below(3)), in.flag()},
          in.count(sizeof(double)),
          read_texts(in)};
}

void write_scatter(Writer& out, const Sums& sums, const Aligned<double>& scatter) {
  if (scatter.empty()) return;
  if (!sums.layout().full()) return out.values(scatter.data(), sums.features);
  for (size_t i = 0; i < sums.features; ++i)
    out.values(&scatter[ScatterLayout::row_start(i)], i + 1);
}

bool within_magnitude(const double* values, size_t count) {
  return std::all_of(values, values + count,
                     [](double value) { return std::abs(value) <= 2 * max_magnitude; });
}

Aligned<double> read_scatter(Reader& in, const Sums& sums) {
  const size_t d = sums.features;
  const ScatterLayout layout = sums.layout();
  in.expect(layout.full() ? d * (d + 1) / 2 : d, sizeof(double));
  Aligned<double> scatter(layout.size());
  for (size_t i = 0; i < d; ++i) {
    in.values(&scatter[layout.full() ? ScatterLayout::row_start(i) : i], layout.full() ? i + 1 : 1);
    if (scatter[layout.diagonal(i)] < 0.0) fail("a sum of squares is negative");
  }
  if (!within_magnitude(scatter.data(), scatter.size())) fail("a sum of products is not finite");
  return scatter;
}

ClassSums read_class(Reader& in, const Sums& sums) {
  ClassSums entry{read_label(in), in.value<double>(), in.value<std::uint64_t>()};
  if (!(entry.weight > 0.0 && entry.weight <= max_magnitude) || entry.rows == 0) {
    fail("class ", entry.label, " has the weight ", entry.weight, " or no rows");
  }
  for (Doubles* part : {&entry.mean, &entry.mean_tail}) {
    in.expect(sums.features, sizeof(double));
    part->resize(sums.features);
    in.values(part->data(), part->size());
  }
  for (size_t j = 0; j < sums.features; ++j) {
    if (!std::isfinite(entry.mean[j] + entry.mean_tail[j])) fail("a mean is not finite");
  }
  if (!sums.structure.shared) entry.scatter = read_scatter(in, sums);
  return entry;
}

Provenance read_provenance(Reader& in, size_t classes) {
  Provenance provenance{in.list<Doubles>(), in.list<Doubles>(), in.value<double>(), in.flag(), {}};
  const Doubles& counts = provenance.counts;
  const Doubles& shrinkage = provenance.shrinkage;
  const auto is_count = [](double count) { return count > 0.0 && count <= max_magnitude; };
  const auto is_share = [](double share) { return share >= 0.0 && share <= 1.0; };
  if ((!counts.empty() && counts.size() != classes) || shrinkage.size() != counts.size() ||
      !std::all_of(counts.begin(), counts.end(), is_count) ||
      !std::all_of(shrinkage.begin(), shrinkage.end(), is_share) || !is_share(provenance.pooling)) {
    fail("the counts, shrinkage or pooling are impossible");
  }
  return provenance;
}

// The body holds the components, as a plain model.
void write_body(Writer& out, const ModelState& model) {
  const ModelParameters& parameters = model.components->parameters;
  write_layout(out, {parameters.structure, parameters.n_features, parameters.feature_names});
  write_labels(out, parameters.classes);
  write_each(out, parameters.ignored_features, [](Writer& to, size_t j) { to.count(j); });
  out.list(model.mixture ? ungrouped(model)->priors : model.priors);
  out.list(parameters.means);
  out.list(parameters.covariances);
  const Provenance& provenance = model.components->provenance;
  out.list(provenance.counts);
  out.list(provenance.shrinkage);
  out.value(provenance.pooling);
  out.flag(provenance.unbiased);
}

struct Body {
  ModelParameters parameters;
  Provenance provenance;
};

Body read_body(Reader& in) {
  Layout layout = read_layout(in);
  ModelParameters parameters{layout.structure, layout.features};
  parameters.feature_names = std::move(layout.names);
  parameters.classes = read_labels(in);
  parameters.ignored_features =
      read_each(in, count_bytes, [](Reader& from) { return from.count(1); });
  parameters.priors = in.list<Doubles>();
  parameters.means = in.list<Doubles>();
  parameters.covariances = in.list<Doubles>();
  if (parameters.classes.empty() || parameters.priors.empty()) fail("there are no classes");
  check_parameters(parameters);
  Provenance provenance = read_provenance(in, parameters.classes.size());
  return {std::move(parameters), std::move(provenance)};
}

Model assemble(Body body, const Sections& sections, const Execution& execution) {
  body.provenance.identity_target = sections.identity_target;
  body.provenance.prior_rows = sections.prior_rows;
  body.provenance.warnings = sections.warnings;
  body.provenance.hides_correlations = sections.hides_correlations;
  body.provenance.refinement = sections.refinement;
  ModelParts parts{nullptr, sections.membership ? sections.priors : body.parameters.priors};
  parts.components =
      make_components(std::move(body.parameters), std::move(body.provenance), execution);
  if (sections.membership) set_membership(parts, *sections.membership);
  parts.temperature = sections.temperature;
  parts.biases = sections.biases;
  const SharedModel model = sections.encoding
                                ? with_saved_encoding(std::move(parts), *sections.encoding)
                                : make_model(std::move(parts));
  if (sections.class_moments.means.empty()) return Access::model(model);
  parts = *model;
  parts.class_moments = std::make_shared<const ModelParameters>(
      with_saved_moments(model->moments_of_columns(), sections.class_moments));
  return Access::model(make_model(std::move(parts)));
}

}  // namespace

void write_sums(Writer& out, const Sums& sums) {
  write_layout(out, {sums.structure, sums.features, sums.feature_names});
  out.flag(sums.saw_float32);
  write_each(out, sums.classes, [&](Writer& to, const ClassSums& entry) {
    write_label(to, entry.label);
    to.value(entry.weight);
    to.value(entry.rows);
    to.values(entry.mean.data(), sums.features);
    to.values(entry.mean_tail.data(), sums.features);
    write_scatter(to, sums, entry.scatter);
  });
  write_scatter(out, sums, sums.shared_scatter);
}

void write(Writer& out, const Moments& moments) {
  MomentsState& state = Access::state(moments);
  const std::lock_guard<std::mutex> lock(state.mutex);
  write_sums(out, state.sums());
}

Moments read_moments(Reader& in, const Execution& /*execution*/) {
  Layout layout = read_layout(in);
  Moments moments(layout.structure, std::move(layout.names));
  Sums& sums = Access::state(moments).sums();
  sums.saw_float32 = in.flag();
  const size_t classes = in.count(least_label_bytes);
  if ((classes == 0 || sums.features != 0) && sums.features != layout.features) {
    fail("the number of features does not fit the names and classes");
  }
  if (classes == 0) return moments;
  sums.features = layout.features;
  check_model_size(sums.structure, classes, sums.features);
  for (size_t k = 0; k < classes; ++k) sums.classes.push_back(read_class(in, sums));
  if (sums.structure.shared) sums.shared_scatter = read_scatter(in, sums);
  const std::vector<Label> labels = sums.labels();
  check_classes(labels);
  if (!std::is_sorted(labels.begin(), labels.end())) fail("the classes are not sorted");
  return moments;
}

Sums read_sums(Reader& in) {
  const Moments moments = read_moments(in, {});
  return std::move(Access::state(moments).sums());
}

void write(Writer& out, const Model& model) {
  write_body(out, Access::state(model));
  write_sections(out, Sections(Access::state(model)));
}

Model read_model(Reader& in, const Execution& execution) {
  Body body = read_body(in);
  const Sections sections = read_sections(in);
  if (sections.are_for_a_rule()) fail("a model has a section of a rule");
  return assemble(std::move(body), sections, execution);
}

void write(Writer& out, const Rule& rule) {
  write_body(out, Access::state(rule.model()));
  out.flag(rule.loss().has_value());
  if (rule.loss()) {
    write_labels(out, rule.loss()->actions());
    out.list(rule.loss()->costs());
  }
  write_optional(out, rule.options().outlier_level);
  out.value(rule.options().missing);
  write_optional(out, rule.options().nodata);
  Sections sections(Access::state(rule.model()));
  sections.outlier_distance = rule.options().outlier_distance;
  sections.purpose = internal::purpose_of(rule);
  for (const PerUnit& each : rule.per_unit())
    sections.per_unit.push_back({each.feature, each.loss.costs()});
  sections.budgets = rule.budgets();
  sections.surcharges = rule.surcharges();
  write_sections(out, sections);
}

Rule read_rule(Reader& in, const Execution& execution) {
  Body body = read_body(in);
  const bool has_loss = in.flag();
  const std::vector<Label> actions = has_loss ? read_labels(in) : std::vector<Label>();
  const Doubles fixed = has_loss ? in.list<Doubles>() : Doubles();
  RuleOptions options{read_optional(in), static_cast<Missing>(in.below(2)), read_optional(in)};
  const Sections sections = read_sections(in);
  options.outlier_distance = sections.outlier_distance;
  const Model model = assemble(std::move(body), sections, execution);
  const auto loss_of = [&](const Doubles& costs) {
    return Loss(MatrixView(costs, model.classes().size()), LossRows::actions, actions,
                model.classes());
  };
  RuleParts parts{model, has_loss ? std::optional(loss_of(fixed)) : std::nullopt, options};
  for (const SavedPerUnit& each : sections.per_unit)
    parts.per_unit.push_back({static_cast<size_t>(each.feature), loss_of(each.costs)});
  parts.budgets = sections.budgets;
  parts.surcharges = sections.surcharges;
  parts.purpose = sections.purpose;
  return make_rule(std::move(parts));
}

}  // namespace fastbayes::detail
