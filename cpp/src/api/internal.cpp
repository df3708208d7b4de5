// Defines the private calls of fastbayes/internal.hpp that belong to no one public type. The Python
// bindings use them, since they cannot see into cpp/src.
#include "fastbayes/internal.hpp"

#include <array>
#include <utility>

#include "api/access.hpp"
#include "estimation/estimate.hpp"
#include "estimation/stream.hpp"
#include "model/size.hpp"
#include "scoring/answer.hpp"
#include "support/checks.hpp"
#include "support/text.hpp"
#include "training/calibration.hpp"
#include "training/em.hpp"
#include "training/leave_one_out.hpp"
#include "training/refinement.hpp"

namespace fastbayes::internal {

using detail::Access;
using detail::Quantity;
using std::size_t;

size_t most_classes() { return detail::max_classes; }
void check_class_count(size_t classes) { detail::check_class_count(classes); }
void check_model_size(Structure structure, size_t classes, size_t features) {
  detail::check_model_size(structure, classes, features);
}
void check_loss_size(size_t actions, size_t classes) { detail::check_loss_size(actions, classes); }
void check_options(const EstimateOptions& options) { detail::check_options(options); }
void check_options(const MixtureOptions& options) { detail::check_options(options); }
void check_strength(double strength) { detail::check_strength(strength); }
std::vector<double> checked_priors(std::vector<double> priors, const std::vector<Label>& classes) {
  return detail::checked_priors(std::move(priors), classes);
}

unsigned char storage_of(const Label& label) { return Access::storage(label); }
Label stored_as(const Label& label, unsigned char storage) {
  return Access::stored_as(label, label.kind(), storage);
}

IndexOutput index_output(void* data, size_t size, size_t item_bytes, std::uint64_t largest,
                         const void* table) {
  return Access::output({data, size, item_bytes, largest, table});
}

Model into_model(Moments& moments, const EstimateOptions& options, const Execution& execution) {
  return Access::model(
      detail::estimate(std::exchange(Access::state(moments).sums(), {}), options, execution));
}

void leave_one_out(const Model& model, MatrixView rows, Span<const std::uint32_t> classes,
                   Span<const double> weights, const EstimateOptions& options, RealOutput out,
                   const Execution& execution) {
  detail::leave_one_out(Access::state(model),
                        {rows, LabelColumn(classes, model.classes()), weights}, options,
                        Access::sink(out), execution);
}

void decide_from_scores(MatrixView log_likelihoods, const std::vector<double>& priors,
                        const Loss* loss, IndexOutput out, const Execution& execution) {
  if (priors.empty() || (loss != nullptr && loss->n_classes() != priors.size()))
    detail::fail("the priors do not fit the loss");
  const detail::Policy policy(priors.size(), loss != nullptr ? Access::costs(*loss) : nullptr, {});
  detail::answer_stored(Quantity::decision, priors, &policy,
                        {log_likelihoods, {}, Access::sink(out)}, execution);
}

std::pair<double, std::vector<double>> calibrate(Span<const double> scores,
                                                 Span<const std::uint32_t> classes,
                                                 Span<const double> weights, bool with_biases,
                                                 Span<double> losses, const Execution& execution) {
  detail::Calibration found =
      detail::calibrate({scores, classes, weights}, with_biases, losses, execution);
  return {found.temperature, std::move(found.biases)};
}

struct RefinementPath::State {
  State(const Model& start, MatrixView features, LabelColumn column, Span<const double> weights)
      : labels(std::move(column)),
        data{features, labels, weights},
        rows(Access::state(start), data),
        refinement(detail::make_model(Access::state(start)), rows) {}

  LabelColumn labels;
  detail::LabelledRows data;
  detail::TrainingSet rows;
  detail::Refinement refinement;
};

RefinementPath::RefinementPath(const Model& start, MatrixView rows, LabelColumn labels,
                               Span<const double> weights)
    : state_(std::make_shared<State>(start, rows, std::move(labels), weights)) {}

Model RefinementPath::relaxed_to(double strength, const Execution& execution) {
  state_->refinement.relax_to(strength, execution);
  return Access::model(state_->refinement.model(execution));
}

size_t count_parameters(Structure structure, size_t features, const MixtureOptions& options,
                        const std::vector<double>& class_weights) {
  size_t gaussians = 0;
  for (size_t k = 0; k < class_weights.size(); ++k)
    gaussians += detail::components_granted(options, k, class_weights[k]);
  return detail::count_gaussian_parameters(structure, features, gaussians, class_weights.size());
}

Model without_class_moments(const Model& model) {
  if (!Access::state(model).class_moments) return model;
  detail::ModelParts parts = Access::state(model);
  parts.class_moments = nullptr;
  return Access::model(detail::make_model(std::move(parts)));
}

bool is_mixture(const Model& model) { return Access::state(model).mixture != nullptr; }

std::vector<double> component_shares(const Model& model) {
  const detail::ModelState& state = Access::state(model);
  return state.mixture ? state.mixture->shares : std::vector<double>(state.priors.size(), 1.0);
}

size_t axis_count(const Model& model) { return Access::state(model).axis_count(); }

std::vector<double> fisher_axes(const Model& model) {
  const size_t d = Access::state(model).moments().n_features;
  std::vector<double> slopes(axis_count(model) * d);
  for (size_t at = 0; at < slopes.size(); ++at) {
    slopes[at] = Access::state(model)
                     .axes()
                     .panels[detail::panel_start(at / d, d) + at % d * detail::panel_rows];
  }
  return slopes;
}

std::vector<double> whitening(const Model& model, size_t k) {
  const detail::Densities& densities = Access::state(model).components->densities;
  if (k >= densities.count) detail::fail("there is no Gaussian ", k);
  const size_t d = densities.features;
  const bool full = model.structure().type == CovarianceType::full;
  std::vector<double> matrix(full ? d * d : d, 0.0);
  densities.whitening.for_each_entry(k, [&](size_t i, size_t j, double coefficient) {
    matrix[full ? i * d + j : i] = coefficient;
  });
  return matrix;
}

Model without_shortcut(const Model& model) {
  detail::ModelParts parts = Access::state(model);
  parts.allows_shortcut = false;
  return Access::model(detail::make_model(std::move(parts)));
}

}  // namespace fastbayes::internal
