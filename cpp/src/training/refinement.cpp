// Turns a point of the search into a question for the rows, the sums that come back into a slope,
// and the last point into a model.
#include "training/refinement.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "scoring/raw_rows.hpp"
#include "support/checks.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"
#include "training/decision_pass.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;
using Point = std::vector<double>;
using Side = PullLayout::Side;

constexpr double least_strength = 1e-6;
constexpr double greatest_strength = 1e15;
// The stages start at this strength, and each has a quarter of the one before. `_STRENGTHS` in
// python/fastbayes/_selection/refining.py lists the same stages, and the two must match.
constexpr double first_strength = 4096.0;
constexpr double strength_ratio = 4.0;
// Each step takes at least one pass over the rows, so a stage ends near its minimum and not at it.
constexpr int steps_per_stage = 4;
// A covariance has more numbers than a mean to overfit with, so their penalty is heavier.
constexpr double shape_penalty = 4.0;
// A stage ends early if a step promises less than this for each unit of the rows' weight.
constexpr double least_gain = 1e-5;
// Adjusting a Gaussian takes about this many operations for each feature and adjustable number.
constexpr double adjusting_operations = 20.0;

// Returns the strengths to pass through, in falling order, from below `present` down to `wanted`.
std::vector<double> stages_between(double present, double wanted) {
  std::vector<double> stages;
  for (double stage = first_strength; stage > wanted; stage /= strength_ratio) {
    if (stage < present) stages.push_back(stage);
  }
  if (wanted < present) stages.push_back(wanted);
  return stages;
}

// Returns component m's sums over its own class's rows, plus `of_rivals` times those over the other
// rows.
DeviationSums joined_sums(const double* totals, const PullLayout& layout, size_t m,
                          double of_rivals, const std::vector<size_t>& used) {
  const size_t to_rivals = layout.weight(m, Side::rival) - layout.weight(m, Side::own);
  const auto joined = [&](size_t at) { return totals[at] + of_rivals * totals[at + to_rivals]; };
  const size_t n = used.size();
  const size_t scatter = layout.scatter(m, Side::own);
  DeviationSums sums{joined(layout.weight(m, Side::own)), Point(n),
                     Point(layout.products.full() ? n * n : n)};
  for (size_t i = 0; i < n; ++i) {
    sums.deviations[i] = joined(layout.deviations(m, Side::own) + used[i]);
    if (!layout.products.full()) {
      sums.products[i] = joined(scatter + used[i]);
      continue;
    }
    const size_t row = scatter + ScatterLayout::row_start(used[i]);
    for (size_t j = 0; j <= i; ++j)
      sums.products[i * n + j] = sums.products[j * n + i] = joined(row + used[j]);
  }
  return sums;
}

double total_weight(const std::vector<ClassRows>& classes) {
  double total = 0.0;
  for (const ClassRows& members : classes) total += members.weight;
  return total;
}

}  // namespace

void check_strength(double strength) {
  if (strength >= least_strength && strength <= greatest_strength) return;
  fail("the strength of refinement is ", strength,
       ", but must be from 1e-6 to 1e15; it is that of a penalty, so a greater one changes the "
       "model less");
}

Refinement::Refinement(SharedModel start, const TrainingSet& rows)
    : start_(std::move(start)), rows_(rows), starts_{0} {
  const Components& components = *start_->components;
  if (start_->priors.size() < 2)
    fail("refinement moves the borders between classes, so it needs at least two");
  const Groups groups = start_->groups();
  for (size_t k = 0; k < groups.count; ++k) {
    if (groups.starts == nullptr) {
      members_.push_back(k);
    } else {
      members_.insert(members_.end(), groups.members + groups.starts[k],
                      groups.members + groups.starts[k + 1]);
    }
    starts_.push_back(members_.size());
  }
  const size_t covariances = components.densities.whitening.shared() ? 1 : members_.size();
  for (size_t i = 0; i < covariances; ++i) adjustables_.emplace_back(components, members_[i]);
  point_.assign(dimensions(), 0.0);
}

template <class Work>
void Refinement::for_each_component(const Execution& execution, Work work) const {
  const auto d = static_cast<double>(adjustables_.front().shift_size());
  const double operations = adjusting_operations * d * static_cast<double>(dimensions());
  run_tasks(members_.size(), count_workers(execution, members_.size(), operations), execution,
            members_.size(), [&](size_t i, size_t /*worker*/) { work(i); });
}

Question Refinement::question_at(const Point& point, const Execution& execution) const {
  const ModelParameters& first = start_->components->parameters;
  const Whitening& first_whitening = start_->components->densities.whitening;
  const size_t d = first.n_features;
  const size_t size = covariance_size(first.structure.type, d);
  const bool shared = first_whitening.shared();
  ModelParameters gaussians{{first.structure.type, shared}, d, Point(members_.size() * d)};
  gaussians.ignored_features = first.ignored_features;
  gaussians.covariances.assign(first.covariances.data(), first.covariances.data() + size);
  gaussians.covariances.resize(adjustables_.size() * size);
  Point offsets(members_.size());
  for_each_component(execution, [&](size_t i) {
    const size_t m = members_[i];
    const double* run = &point[i * run_size()];
    offsets[i] = std::log(start_->share_of(m)) - 0.5 * first_whitening.log_determinant(m) +
                 start_->temperature * run[0] + adjustable(i).peak_gain(run + 1);
    std::copy_n(&first.means[m * d], d, &gaussians.means[i * d]);
    adjustable(i).move(run + 1, &gaussians.means[i * d]);
    if (shared) return;
    std::copy_n(&first.covariances[m * size], size, &gaussians.covariances[i * size]);
    adjustable(i).reshape(run + 1, &gaussians.covariances[i * size]);
  });
  Whitening whitening = shared ? first_whitening : factored(gaussians, execution);
  // The rows' own class shares stand for the priors, so the result holds under any others too.
  Point class_offsets = start_->biases;
  for (size_t k = 0; k < class_offsets.size(); ++k)
    class_offsets[k] += std::log(rows_.at_hand()[k].weight);
  const Structure summed{
      adjustables_.front().has_matrix() ? CovarianceType::full : CovarianceType::diag, false};
  return {Scope::all_classes,
          starts_,
          std::move(gaussians),
          std::move(whitening),
          std::move(offsets),
          summed,
          {},
          start_->temperature,
          std::move(class_offsets)};
}

void Refinement::measure(const Point& point, const Execution& execution) {
  const Question question = question_at(point, execution);
  const PassSums pass = rows_.expect(question, execution);
  const PullLayout layout(question);
  const double temperature = start_->temperature;
  const bool is_first = measured_point_.empty();
  Slope slope{pass.totals[0], Point(point.size()),
              is_first ? Point(point.size()) : measured_.curvature};
  for_each_component(execution, [&](size_t i) {
    const Adjustable& gaussian = adjustable(i);
    const size_t first = i * run_size();
    const DeviationSums net = joined_sums(pass.totals.data(), layout, i, -1.0, gaussian.used());
    slope.gradient[first] = -net.weight;
    gaussian.gradient(&point[first] + 1, net, &slope.gradient[first] + 1);
    for (size_t at = first + 1; at < first + run_size(); ++at) slope.gradient[at] /= -temperature;
    if (!is_first) return;
    // The Gauss-Newton curvature weighs a row by P (1 - P), which is about half the mean size of
    // its pull.
    const DeviationSums gross = joined_sums(pass.totals.data(), layout, i, 1.0, gaussian.used());
    slope.curvature[first] = 0.5 * gross.weight;
    gaussian.curvature(gross, &slope.curvature[first] + 1);
    for (size_t at = first + 1; at < first + run_size(); ++at)
      slope.curvature[at] *= 0.5 / (temperature * temperature);
  });
  measured_ = std::move(slope);
  measured_point_ = point;
}

Slope Refinement::slope_at(const Point& point, double strength, const Execution& execution) {
  // A stage starts where the last one ended, which then costs no pass over the rows.
  if (point != measured_point_) measure(point, execution);
  const Adjustable& each = adjustables_.front();
  const double on_shift = strength / std::pow(start_->temperature, 2);
  Point penalties(run_size(), on_shift * shape_penalty * each.repeats());
  std::fill_n(penalties.begin(), 1 + each.shift_size(), on_shift);
  penalties[0] = strength;
  Slope slope = measured_;
  for (size_t first = 0; first < point.size(); first += penalties.size()) {
    for (size_t j = 0, at = first; j < penalties.size(); ++j, ++at) {
      slope.value += 0.5 * penalties[j] * point[at] * point[at];
      slope.gradient[at] += penalties[j] * point[at];
      slope.curvature[at] += penalties[j];
    }
  }
  return slope;
}

void Refinement::relax_to(double strength, const Execution& execution) {
  check_strength(strength);
  const std::vector<double> stages = stages_between(strength_, strength);
  for (size_t stage = 0; stage < stages.size(); ++stage) {
    const Execution own = rows_.phases(execution, stages.size()).at_start_of(stage);
    point_ = descend([&](const Point& point) { return slope_at(point, stages[stage], own); },
                     point_, least_gain * total_weight(rows_.at_hand()), steps_per_stage);
    strength_ = stages[stage];
  }
}

// With the adjusted offsets, a class's components have weights that do not add up to 1. They are
// scaled to do so, and the logarithm of their sum, over T, joins the class's bias.
SharedModel Refinement::model(const Execution& execution) const {
  const Question last = question_at(point_, execution);
  ModelParameters parameters = start_->components->parameters;
  const size_t d = parameters.n_features;
  const size_t size = covariance_size(parameters.structure.type, d);
  ModelParts parts = *start_;
  Point shares(parameters.classes.size(), 0.0);
  for (size_t k = 0; k + 1 < starts_.size(); ++k) {
    Point logs;
    for (size_t i = starts_[k]; i < starts_[k + 1]; ++i)
      logs.push_back(last.offsets[i] + 0.5 * last.whitening.log_determinant(i));
    const double greatest = *std::max_element(logs.begin(), logs.end());
    double total = 0.0;
    for (const double each : logs) total += std::exp(each - greatest);
    parts.biases[k] += (greatest + std::log(total)) / start_->temperature;
    for (size_t i = starts_[k]; i < starts_[k + 1]; ++i) {
      const size_t m = members_[i];
      shares[m] = std::exp(logs[i - starts_[k]] - greatest) / total;
      std::copy_n(&last.gaussians.means[i * d], d, &parameters.means[m * d]);
      if (!last.gaussians.structure.shared)
        std::copy_n(&last.gaussians.covariances[i * size], size, &parameters.covariances[m * size]);
    }
  }
  Provenance provenance = start_->components->provenance;
  provenance.refinement = strength_;
  Whitening whitening = factored(parameters, execution);
  parts.components = std::make_shared<const Components>(
      std::move(parameters), std::move(provenance), std::move(whitening));
  if (parts.mixture) {
    Membership membership = *parts.mixture;
    membership.shares = std::move(shares);
    set_membership(parts, std::move(membership));
  }
  parts.class_moments = std::make_shared<const ModelParameters>(start_->moments_of_columns());
  return make_model(std::move(parts));
}

SharedModel refined(SharedModel start, const LabelledRows& features, double strength,
                    const Execution& execution, const Expect& over_all) {
  const TrainingSet rows(*start, features, over_all);
  Refinement refinement(std::move(start), rows);
  refinement.relax_to(strength, execution);
  SharedModel model = refinement.model(rows.phases(execution, 1).at_start_of(1));
  rows.report_end(execution);
  return model;
}

SharedModel refined_on_rows(SharedModel start, const LabelledRows& data, double strength,
                            const Execution& execution) {
  check_strength(strength);
  if (!start->encoder) return refined(std::move(start), data, strength, execution);
  const size_t width = start->encoder->features();
  std::vector<double> features(data.rows.rows() * width);
  encode_rows(*start->encoder, data.rows, {features.data(), features.size()},
              unreported(execution));
  return refined(std::move(start), {MatrixView(features, width), data.labels, data.weights},
                 strength, execution);
}

}  // namespace fastbayes::detail
