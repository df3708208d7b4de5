// Defines Model's members. A query names its Quantity and hands the rows to answer(). A changed
// model is made by copying the parts of this one and editing them.
#include "fastbayes/model.hpp"

#include <limits>
#include <set>
#include <utility>

#include "api/access.hpp"
#include "model/encoded_models.hpp"
#include "model/grouping.hpp"
#include "model/parameters.hpp"
#include "model/size.hpp"
#include "model/state.hpp"
#include "scoring/answer.hpp"
#include "scoring/explain.hpp"
#include "scoring/raw_rows.hpp"
#include "support/checks.hpp"
#include "support/rows.hpp"
#include "support/text.hpp"
#include "training/calibration.hpp"
#include "training/refinement.hpp"

namespace fastbayes {

using detail::Access;
using detail::fail;
using detail::Quantity;
using detail::Query;
using std::size_t;

namespace {

detail::SharedModel from_known(ModelParameters parameters, const Execution& execution) {
  detail::check_parameters(parameters);
  return detail::make_model(std::move(parameters), {}, execution);
}

void answer_with_reals(Quantity quantity, const detail::ModelState& model, MatrixView rows,
                       RealOutput out, const Execution& execution) {
  detail::answer({quantity, &model}, {rows, Access::sink(out)}, execution);
}

}  // namespace

Model::Model(ModelParameters parameters, const Execution& execution)
    : Model(from_known(std::move(parameters), execution)) {}

Model::Model(std::shared_ptr<const detail::ModelState> state) : state_(std::move(state)) {}

Structure Model::structure() const noexcept { return state_->components->parameters.structure; }
size_t Model::n_features() const noexcept { return state_->moments_of_columns().n_features; }
size_t Model::n_parameters() const { return detail::count_parameters(*state_); }
const std::vector<Label>& Model::classes() const noexcept { return state_->classes(); }
const std::vector<double>& Model::priors() const noexcept { return state_->priors; }
const std::vector<double>& Model::means() const noexcept {
  return state_->moments_of_columns().means;
}
const std::vector<double>& Model::covariances() const noexcept {
  return state_->moments_of_columns().covariances;
}
const std::vector<std::string>& Model::feature_names() const noexcept {
  return state_->moments_of_columns().feature_names;
}
const std::vector<size_t>& Model::ignored_features() const noexcept {
  return state_->moments_of_columns().ignored_features;
}
const std::vector<double>& Model::counts() const noexcept { return state_->counts(); }
const std::vector<double>& Model::shrinkage() const noexcept { return state_->shrinkage(); }
const std::vector<std::string>& Model::warnings() const noexcept {
  return state_->components->provenance.warnings;
}

std::optional<Encoding> Model::encoding() const noexcept {
  return state_->encoder ? std::optional(state_->encoder->encoding) : std::nullopt;
}

bool Model::takes_gaps() const noexcept { return state_->encoder && state_->encoder->takes_gaps; }

const std::vector<Label>& Model::levels(size_t feature) const {
  static const std::vector<Label> none;
  if (feature >= n_features())
    fail("feature ", feature, " is not one of the model's ", n_features(), " features");
  return state_->encoder ? state_->encoder->columns[feature].levels : none;
}

double Model::level_number(size_t feature, std::string_view text) const {
  const std::vector<Label>& known = levels(feature);
  if (known.empty() || !state_->encoder->indices[feature].is_text()) {
    fail(detail::column_name(feature_names(), feature),
         " has no text levels; put the number itself in the row");
  }
  if (text.empty()) return std::numeric_limits<double>::quiet_NaN();
  return state_->encoder->indices[feature].place_of_text(known, text);
}

Model Model::encoded() const {
  return state_->encoder ? Model(detail::without_encoding(*state_)) : *this;
}

void Model::encode(MatrixView rows, RealOutput out, const Execution& execution) const {
  if (state_->encoder)
    return detail::encode_rows(*state_->encoder, rows, Access::sink(out), execution);
  detail::EncoderParts unchanged;
  unchanged.columns.resize(n_features());
  for (detail::ColumnMap& column : unchanged.columns) column.features.emplace_back();
  detail::encode_rows(detail::Encoder(std::move(unchanged)), rows, Access::sink(out), execution);
}

Model Model::components() const { return Model(detail::ungrouped(*state_)); }

std::vector<size_t> Model::component_classes() const {
  std::vector<size_t> indices(state_->components->densities.count);
  for (size_t m = 0; m < indices.size(); ++m) indices[m] = state_->class_of(m);
  return indices;
}

Model Model::grouped(const std::vector<ClassGroup>& groups) const {
  return Model(detail::grouped(*state_, groups));
}

double Model::temperature() const noexcept { return state_->temperature; }
const std::vector<double>& Model::biases() const noexcept { return state_->biases; }

Model Model::with_calibration(double temperature, std::vector<double> biases) const {
  detail::ModelParts parts = *state_;
  parts.temperature = temperature;
  parts.biases = std::move(biases);
  return Model(detail::make_model(std::move(parts)));
}

Model Model::calibrated(MatrixView rows, const LabelColumn& labels, Span<const double> weights,
                        const Execution& execution) const {
  detail::Calibration found =
      detail::calibrate_on_rows(*state_, {rows, labels, weights}, execution);
  return with_calibration(found.temperature, std::move(found.biases));
}

Model Model::refined(MatrixView rows, const LabelColumn& labels, double strength,
                     Span<const double> weights, const Execution& execution) const {
  return Model(detail::refined_on_rows(state_, {rows, labels, weights}, strength, execution));
}

std::optional<double> Model::refinement() const noexcept {
  const double strength = state_->components->provenance.refinement;
  return strength > 0.0 ? std::optional(strength) : std::nullopt;
}

Model Model::with_priors(std::vector<double> priors) const {
  detail::ModelParts parts = *state_;
  parts.priors = std::move(priors);
  return Model(detail::make_model(std::move(parts)));
}

Model Model::with_means(std::vector<double> means, std::vector<Label> classes,
                        std::vector<double> priors) const {
  return Model(
      detail::with_means(*state_, std::move(means), std::move(classes), std::move(priors)));
}

Model Model::marginal(const std::vector<size_t>& features, const Execution& execution) const {
  const auto keep = [&](ModelParameters& parameters) {
    detail::keep_features(parameters, features);
    detail::check_parameters(parameters);
  };
  const detail::SharedModel narrow = state_->encoder
                                         ? detail::marginal_of_columns(*state_, features, execution)
                                         : detail::with_edited_parameters(*state_, execution, keep);
  if (!state_->class_moments) return Model(narrow);
  auto moments = std::make_shared<ModelParameters>(*state_->class_moments);
  detail::keep_features(*moments, features);
  detail::ModelParts parts = *narrow;
  parts.class_moments = std::move(moments);
  return Model(detail::make_model(std::move(parts)));
}

size_t Model::predict_index(MatrixView row) const {
  detail::check_one_row(row);
  size_t index = 0;
  predict_index(row, IndexOutput(&index, 1));
  return index;
}

void Model::predict_index(MatrixView rows, IndexOutput out, const Execution& execution) const {
  detail::answer({Quantity::decision, state_.get()}, {rows, {}, Access::sink(out)}, execution);
}

void Model::predict_proba(MatrixView rows, RealOutput out, const Execution& execution) const {
  answer_with_reals(Quantity::posterior, *state_, rows, out, execution);
}

void Model::predict_log_proba(MatrixView rows, RealOutput out, const Execution& execution) const {
  answer_with_reals(Quantity::log_posterior, *state_, rows, out, execution);
}

void Model::predict_index_given(MatrixView rows, const RowInputs& inputs, IndexOutput out,
                                const Execution& execution) const {
  detail::answer({Quantity::decision, state_.get()}, {rows, {}, Access::sink(out), &inputs},
                 execution);
}

void Model::predict_proba_given(MatrixView rows, const RowInputs& inputs, RealOutput out,
                                const Execution& execution) const {
  detail::answer({Quantity::posterior, state_.get()}, {rows, Access::sink(out), {}, &inputs},
                 execution);
}

void Model::predict_log_proba_given(MatrixView rows, const RowInputs& inputs, RealOutput out,
                                    const Execution& execution) const {
  detail::answer({Quantity::log_posterior, state_.get()}, {rows, Access::sink(out), {}, &inputs},
                 execution);
}

void Model::top(MatrixView rows, size_t count, IndexOutput indices, RealOutput posteriors,
                const RowInputs& inputs, const Execution& execution) const {
  if (count == 0 || count > classes().size())
    fail("top takes from 1 to ", classes().size(), " classes, not ", count);
  Query query{Quantity::top, state_.get()};
  query.asked = count;
  detail::answer(query, {rows, Access::sink(posteriors), Access::sink(indices), &inputs},
                 execution);
}

void Model::log_density(MatrixView rows, RealOutput out, const Execution& execution) const {
  answer_with_reals(Quantity::log_density, *state_, rows, out, execution);
}

void Model::discriminants(MatrixView rows, RealOutput out, const Execution& execution) const {
  answer_with_reals(Quantity::discriminant, *state_, rows, out, execution);
}

void Model::log_evidence(MatrixView rows, RealOutput out, const Execution& execution) const {
  answer_with_reals(Quantity::log_evidence, *state_, rows, out, execution);
}

void Model::squared_mahalanobis(MatrixView rows, RealOutput out, const Execution& execution) const {
  answer_with_reals(Quantity::squared_distance, *state_, rows, out, execution);
}

void Model::mahalanobis(MatrixView rows, RealOutput out, const Execution& execution) const {
  answer_with_reals(Quantity::distance, *state_, rows, out, execution);
}

void Model::p_values(MatrixView rows, RealOutput out, const Execution& execution) const {
  answer_with_reals(Quantity::p_value, *state_, rows, out, execution);
}

std::string Model::p_value_warning() const {
  if (refinement()) {
    return "this model was refined, so its Gaussians fit the borders between classes and not their "
           "shapes. P-values and an outlier_level may then flag several times too many rows; set "
           "an outlier_distance from held-out rows, or use refinement=None";
  }
  if (state_->components->provenance.hides_correlations) {
    return "shrinkage=1 took away the features' correlations, so p-values and an outlier_level may "
           "be off by more than a factor of three; shrink less, or set an outlier_distance from "
           "held-out rows";
  }
  std::vector<Label> doubtful;
  std::set<size_t> indices;
  for (const size_t m : state_->components->laws().doubtful) {
    if (state_->has_share(m)) indices.insert(state_->class_of(m));
  }
  doubtful.reserve(indices.size());
  for (const size_t k : indices) doubtful.push_back(classes()[k]);
  if (doubtful.empty()) return {};
  return detail::text("the p-values of ", doubtful.size() == 1 ? "class " : "classes ",
                      detail::listed(doubtful),
                      " rest on too few distinct rows, so they and an outlier_level may be off by "
                      "more than a factor of three; add rows, share the covariance, or set an "
                      "outlier_distance from held-out rows");
}

void Model::nearest(MatrixView rows, IndexOutput index, RealOutput distance,
                    const Execution& execution) const {
  detail::answer({Quantity::nearest, state_.get()},
                 {rows, Access::sink(distance), Access::sink(index)}, execution);
}

void Model::log_likelihood_ratio(MatrixView rows, const Label& first, const Label& second,
                                 RealOutput out, const Execution& execution) const {
  Query query{Quantity::log_ratio, state_.get()};
  query.first = detail::index_of_class(classes(), first);
  query.second = detail::index_of_class(classes(), second);
  detail::answer(query, {rows, Access::sink(out)}, execution);
}

void Model::explain(MatrixView rows, const Label& first, const Label& second, RealOutput out,
                    const Execution& execution) const {
  detail::explain(*state_, detail::index_of_class(classes(), first),
                  detail::index_of_class(classes(), second), rows, Access::sink(out), execution);
}

void Model::transform(MatrixView rows, size_t n_components, RealOutput out,
                      const Execution& execution) const {
  if (n_components == 0 || n_components > state_->axis_count()) {
    fail("n_components is ", n_components, ", but must be from 1 to ", state_->axis_count(),
         ": the classes less one, or the features in use if those are fewer");
  }
  Query query{Quantity::projection, state_.get()};
  query.asked = n_components;
  detail::answer(query, {rows, Access::sink(out)}, execution);
}

}  // namespace fastbayes
