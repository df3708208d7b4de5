// A Query says which quantity is asked about some rows, and needs_of() says what each one needs.
#pragma once

#include <atomic>
#include <cmath>
#include <cstddef>

#include "model/encoded_models.hpp"
#include "model/marginals.hpp"
#include "model/policy.hpp"
#include "model/state.hpp"

namespace fastbayes::detail {

// No switch over these has a default, so a new one fails to compile until it is handled.
enum class Quantity : unsigned char {
  squared_distance,
  distance,
  p_value,
  log_density,
  discriminant,
  log_evidence,
  nearest,
  log_ratio,
  posterior,
  log_posterior,
  risk,
  decision,
  least_risk,
  top,
  projection
};

// A quantity is read off at one of these stages of the pipeline. `joint` includes the priors, and
// `posteriors` includes the calibration too.
enum class Stage : unsigned char { features, distances, likelihoods, joint, posteriors };

// The answer for one row has so many real numbers.
enum class Width : unsigned char { none, one, classes, actions, asked };

struct Needs {
  Stage stage;
  // A quantity is relative if only the differences between the classes' scores matter.
  bool relative;
  // A quantity ranks if it starts from each row's best class.
  bool ranks;
  Width width;
  // An answer that gives indices has one for each real number, or just one if it has no numbers.
  bool gives_index;
};

constexpr Needs needs_of(Quantity quantity) {
  switch (quantity) {
    case Quantity::squared_distance:
    case Quantity::distance:
    case Quantity::p_value: return {Stage::distances, false, false, Width::classes, false};
    case Quantity::nearest: return {Stage::distances, false, true, Width::one, true};
    case Quantity::log_density: return {Stage::likelihoods, false, false, Width::classes, false};
    case Quantity::log_ratio: return {Stage::likelihoods, true, true, Width::one, false};
    case Quantity::discriminant: return {Stage::posteriors, false, false, Width::classes, false};
    case Quantity::log_evidence: return {Stage::joint, false, true, Width::one, false};
    case Quantity::posterior:
    case Quantity::log_posterior: return {Stage::posteriors, true, true, Width::classes, false};
    case Quantity::risk: return {Stage::posteriors, true, true, Width::actions, false};
    case Quantity::decision: return {Stage::posteriors, true, true, Width::none, true};
    case Quantity::least_risk: return {Stage::posteriors, true, true, Width::one, true};
    case Quantity::top: return {Stage::posteriors, true, true, Width::asked, true};
    case Quantity::projection: break;
  }
  return {Stage::features, false, false, Width::asked, false};
}

// Records which way a call went, for tests and benchmarks.
struct Trace {
  bool in_float32 = false;
  Method method = Method::differences;
  // These count the rows that the shortcut scored whole, scored with classes abandoned, and left in
  // doubt.
  std::atomic<std::size_t> screened{0};
  std::atomic<std::size_t> abandoned{0};
  std::atomic<std::size_t> redone{0};
  // This counts the rows that no tile could settle, such as far ones.
  std::atomic<std::size_t> one_by_one{0};
};

// A query owns nothing. All that it points to must outlive the call that answers it.
struct Query {
  Quantity quantity;
  // The model is null if the rows are stored log-likelihoods. Only relative quantities suit those.
  const ModelState* model;
  // The policy and the marginals are a rule's, and are null if a model is asked directly.
  const Policy* policy = nullptr;
  Marginals* marginals = nullptr;
  // This is null unless there is both a policy and an encoding.
  const EncodedPolicies* encoded_policies = nullptr;
  // A log_ratio compares these two classes.
  std::size_t first = 0;
  std::size_t second = 0;
  // A projection asks for so many axes, and a top for so many classes.
  std::size_t asked = 0;
  // These two stand in for the model if the rows are stored log-likelihoods.
  const Numbers* log_priors = nullptr;
  std::size_t stored_classes = 0;
  Trace* trace = nullptr;
  // answer() sets these if each row of the batch has its own priors or costs.
  bool row_priors = false;
  bool row_costs = false;

  Needs needs() const { return needs_of(quantity); }
  const Densities& densities() const { return model->components->densities; }
  std::size_t features() const { return model != nullptr ? densities().features : stored_classes; }
  std::size_t gaussians() const { return model != nullptr ? densities().count : stored_classes; }
  std::size_t classes() const { return model != nullptr ? model->priors.size() : stored_classes; }
  // A row has a raw score for each Gaussian, or a coordinate for each axis of a projection.
  std::size_t raw_scores() const { return quantity == Quantity::projection ? asked : gaussians(); }
  // Returns null if there is no loss.
  const Costs* costs() const { return policy != nullptr ? policy->costs.get() : nullptr; }

  Span<const double> surcharges() const {
    return costs() != nullptr ? Span<const double>(costs()->surcharges) : Span<const double>();
  }

  bool finds_outliers() const {
    return (quantity == Quantity::decision || quantity == Quantity::least_risk) &&
           policy != nullptr && policy->finds_outliers();
  }
  // Returns whether some number, and not only NaN, stands for a missing feature.
  bool marks_missing() const { return policy != nullptr && !std::isnan(policy->marker); }
  // Returns whether the best action may be another than the most probable class.
  bool weighs_losses() const { return row_costs || (costs() != nullptr && !costs()->least_error); }
  bool reads_amounts() const {
    return costs() != nullptr && costs()->has_amounts() &&
           (quantity == Quantity::decision || quantity == Quantity::risk ||
            quantity == Quantity::least_risk);
  }
  std::size_t amounts() const { return reads_amounts() ? costs()->amounts.columns.size() : 0; }
  // Returns how many doubles of scratch a reducer may use, for one row at a time.
  std::size_t scratch_size() const {
    const bool is_needed = row_priors || row_costs || quantity == Quantity::top ||
                           (quantity == Quantity::least_risk && reads_amounts());
    return is_needed ? 3 * classes() + (policy != nullptr ? policy->costed_actions : 0) : 0;
  }

  // Returns how many real numbers the answer for one row has.
  std::size_t width() const {
    switch (needs().width) {
      case Width::none: return 0;
      case Width::one: return 1;
      case Width::classes: return classes();
      case Width::actions: return policy->costed_actions;
      case Width::asked: break;
    }
    return asked;
  }
};

}  // namespace fastbayes::detail
