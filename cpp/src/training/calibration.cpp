// The objective of calibration, and the search for its minimum. A point of the search is ln(1 / T),
// followed by the biases if those are fitted.
#include "training/calibration.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "scoring/answer.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"
#include "training/descent.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;
using Point = std::vector<double>;

// The normal prior on ln T has one deviation for T < 1 and another for T > 1. The first is small,
// since separable classes would drive T to 0. The second is large, since a model that is far too
// sure is common.
constexpr double deviation_below_1 = 0.5;
constexpr double deviation_above_1 = 3.0;
// This bound on |ln T| keeps T within the range that a model takes, which is 1e-12 to 1e12.
constexpr double most_log_temperature = 27.0;
// The search for a start tries values of ln T that are this far apart. It gives up once the
// objective passes the best so far times the factor plus the slack.
constexpr double start_spacing = 1.5;
constexpr double hopeless_start_factor = 1.3;
constexpr double hopeless_start_slack = 5.0;
// Descent ends when a step promises less than this for each unit of the rows' weight.
constexpr double least_gain_with_biases = 1e-11;
constexpr double least_gain_without_biases = 1e-6;
// Tempered scores are raised to this floor. Posteriors below it count for nothing, and would be
// slow as subnormal numbers.
constexpr double least_tempered_score = -300.0;
// A class without density at a row gets this score, so that sums over the classes stay finite.
constexpr double least_untempered_score = -1e100;

// A block has about this many scores, so that it stays in the cache, but enough rows to fill the
// widest strip.
constexpr size_t block_numbers = 8192;
// Tasks are cut by the size of the input alone, so that the bits do not depend on the threads.
constexpr size_t calibration_task_numbers = 4 * block_numbers;
constexpr size_t most_calibration_tasks = 64;
// One score takes about this many operations, which decides how many threads repay their start.
constexpr double calibration_operations = 60.0;

class Objective {
 public:
  Objective(const ScoredRows& rows, Span<double> losses, const Execution& execution)
      : rows_(rows),
        losses_(losses),
        execution_(unreported(execution)),
        classes_(rows.classes.empty() ? 0 : rows.scores.size() / rows.classes.size()),
        class_weights_(classes_, 0.0) {
    for (size_t row = 0; row < rows.classes.size(); ++row)
      class_weights_[rows.classes[row]] += weight_of(row);
    const auto has_rows = [](double weight) { return weight > 0.0; };
    if (std::count_if(class_weights_.begin(), class_weights_.end(), has_rows) < 2)
      fail("calibration needs rows of at least two classes");
  }

  size_t classes() const { return classes_; }
  double total_weight() const {
    return std::accumulate(class_weights_.begin(), class_weights_.end(), 0.0);
  }

  Slope operator()(const Point& point) const {
    const size_t rows = rows_.classes.size();
    const size_t tasks =
        std::min(divide_up(rows_.scores.size(), calibration_task_numbers), most_calibration_tasks);
    std::vector<Slope> parts(tasks, {0.0, Point(point.size()), Point(point.size())});
    const double operations = calibration_operations * static_cast<double>(rows_.scores.size());
    run_tasks(tasks, count_workers(execution_, tasks, operations), execution_, rows,
              [&](size_t task, size_t) {
                add_rows(point, task * rows / tasks, (task + 1) * rows / tasks, parts[task]);
              });
    // The sum starts with the priors' penalties. Each bias has a standard normal prior.
    Slope sum{0.0, point, Point(point.size(), 1.0)};
    sum.curvature[0] = std::pow(point[0] > 0.0 ? deviation_below_1 : deviation_above_1, -2);
    sum.gradient[0] *= sum.curvature[0];
    sum.value = 0.5 * std::inner_product(point.begin(), point.end(), sum.gradient.begin(), 0.0);
    for (const Slope& part : parts) {
      sum.value += part.value;
      for (size_t i = 0; i < point.size(); ++i) {
        sum.gradient[i] += part.gradient[i];
        sum.curvature[i] += part.curvature[i];
      }
    }
    return sum;
  }

 private:
  double weight_of(size_t row) const { return rows_.weights.empty() ? 1.0 : rows_.weights[row]; }

  void add_rows(const Point& point, size_t begin, size_t end, Slope& sum) const {
    const double tempering = std::exp(point[0]);
    const bool with_biases = point.size() > 1;
    std::vector<double> priors = class_weights_;
    if (with_biases) {
      for (size_t k = 0; k < classes_; ++k) priors[k] *= std::exp(point[k + 1]);
    }
    const size_t block_rows = std::max(block_numbers / classes_, widest_strip_rows);
    std::vector<double> scores;
    std::vector<double> posteriors;
    for (size_t first = begin; first < end; first += block_rows) {
      const size_t count = std::min(block_rows, end - first);
      scores.resize(count * classes_);
      posteriors.resize(scores.size());
      const double* untempered = &rows_.scores[first * classes_];
      std::transform(
          untempered, untempered + scores.size(), scores.begin(),
          [tempering](double score) { return std::max(tempering * score, least_tempered_score); });
      answer_stored(Quantity::posterior, priors, nullptr,
                    {MatrixView(scores, classes_), {posteriors.data(), posteriors.size()}},
                    Execution{1});
      for (size_t i = 0; i < count; ++i)
        add_row(first + i, &scores[i * classes_], &posteriors[i * classes_], with_biases, sum);
      checkpoint();
    }
  }

  void add_row(size_t row, const double* scores, const double* posteriors, bool with_biases,
               Slope& sum) const {
    const size_t own = rows_.classes[row];
    const double loss = -std::log(posteriors[own] + least_posterior);
    if (!losses_.empty()) losses_[row] = std::max(loss, 0.0);
    // A row whose posterior is far below least_posterior has a flat loss, and so hardly pulls.
    const double pull = weight_of(row) * posteriors[own] / (posteriors[own] + least_posterior);
    double mean = 0.0;
    double squares = 0.0;
    for (size_t k = 0; k < classes_; ++k) {
      mean += posteriors[k] * scores[k];
      squares += posteriors[k] * scores[k] * scores[k];
    }
    sum.value += weight_of(row) * loss;
    sum.gradient[0] += pull * (mean - scores[own]);
    sum.curvature[0] += pull * std::max(squares - mean * mean, 0.0);
    if (!with_biases) return;
    sum.gradient[own + 1] -= pull;
    for (size_t k = 0; k < classes_; ++k) {
      sum.gradient[k + 1] += pull * posteriors[k];
      sum.curvature[k + 1] += pull * posteriors[k] * (1.0 - posteriors[k]);
    }
  }

  const ScoredRows& rows_;
  const Span<double> losses_;
  const Execution execution_;
  const size_t classes_;
  std::vector<double> class_weights_;
};

// Where the model is far too sure, its errors sit at the floor and show no slope. So the search
// starts from the best of some ever higher temperatures.
double best_start(const Objective& objective) {
  double start = 0.0;
  double least = objective({start}).value;
  for (int step = 1; step < most_log_temperature / start_spacing; ++step) {
    const double value = objective({-start_spacing * step}).value;
    if (value < least) {
      start = -start_spacing * step;
      least = value;
    } else if (value > hopeless_start_factor * least + hopeless_start_slack) {
      break;
    }
  }
  return start;
}

}  // namespace

Calibration calibrate(const ScoredRows& rows, bool with_biases, Span<double> losses,
                      const Execution& execution) {
  const Objective objective(rows, losses, execution);
  Point point(with_biases ? 1 + objective.classes() : 1, 0.0);
  point[0] = best_start(objective);
  const double tolerance = with_biases ? least_gain_with_biases : least_gain_without_biases;
  point = descend(std::cref(objective), std::move(point), tolerance * objective.total_weight());
  point[0] = std::clamp(point[0], -most_log_temperature, most_log_temperature);
  if (!losses.empty()) objective(point);
  return {std::exp(-point[0]), {point.begin() + 1, point.end()}};
}

Calibration calibrate_on_rows(const ModelState& model, const LabelledRows& data,
                              const Execution& execution) {
  const std::vector<std::uint32_t> classes = class_indices(data, model.classes());
  ModelParts even = model;
  even.priors.clear();
  even.temperature = 1.0;
  even.biases.clear();
  std::vector<double> scores(classes.size() * model.priors.size());
  answer({Quantity::log_posterior, make_model(std::move(even)).get()},
         {data.rows, {scores.data(), scores.size()}}, execution);
  for (double& score : scores) score = std::max(score, least_untempered_score);
  return calibrate({scores, classes, data.weights}, true, {}, execution);
}

}  // namespace fastbayes::detail
