// Leave-one-out in closed form, where that is exact and accurate. Other rows go to refits.cpp.
//
// Let a row have the deviation g from the mean of its class, whose weight is n. Let C be the
// covariance, which is a scatter over a divisor v. Taking the weight u of that row away makes
//
//   the deviation a g,                where a = n / (n - u) is the *stretch*, and
//   the covariance (C - s g g') / r,  where s = u a / v is the *share*,
//                                     and r = 1 - u / v is the *shrink*.
//
// With D = g' C^-1 g, the row's *leverage* is h = s D. By the Sherman-Morrison formula, a deviation
// z from any mean then has the squared distance
//
//   r (z' C^-1 z + s (z' C^-1 g)^2 / (1 - h)),
//
// which is r a^2 D / (1 - h) for the row's own class. Over d features, ln det C changes by
//
//   ln(1 - h) - d ln r.
//
// A diagonal covariance takes these steps for each feature alone. A spherical one has h = s D / d,
// and its variance is multiplied by (1 - h) / r.
#include "training/leave_one_out.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "estimation/estimate.hpp"
#include "scoring/answer.hpp"
#include "support/checks.hpp"
#include "support/parallel.hpp"
#include "support/rows.hpp"
#include "training/refits.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// A row that carries more of some direction's scatter than this is refitted: the closed form would
// lose its digits, and the fit without the row may be singular.
constexpr double most_leverage = 1.0 - 1e-5;
// A task has about this many features and scores, which bounds its memory, and a few rows more so
// that it is never empty. Its operations decide how many threads repay their start.
constexpr size_t closed_form_task_numbers = size_t{1} << 16;
constexpr size_t least_closed_form_rows = 16;
constexpr double closed_form_task_operations = 1e6;

// What taking a row from its class, `own`, does. The three numbers are a, s and r.
struct Removal {
  size_t own;
  double stretch;
  double share;
  double shrink;
};

// The formulas above, which hold only for a model without pooling or shrinkage.
class ClosedForm {
 public:
  ClosedForm(const ModelState& model, const LabelledRows& data, const EstimateOptions& options)
      : model_(model),
        data_(data),
        options_(options),
        parameters_(model.components->parameters),
        counts_(model.components->provenance.counts),
        total_(std::accumulate(counts_.begin(), counts_.end(), 0.0)),
        used_(features_in_use(parameters_.n_features, parameters_.ignored_features)),
        classes_(counts_.size()),
        type_(parameters_.structure.type),
        shared_(parameters_.structure.shared) {}

  // Writes the posteriors of these rows, and marks those for which they are not to be trusted.
  void score(size_t first, size_t end, const RealSink& out, std::vector<char>& doubtful) const {
    std::vector<size_t> rows;
    for (size_t row = first; row < end; ++row) {
      if (data_.weight_of(row) > 0.0) rows.push_back(row);
    }
    std::vector<char> gathered;
    std::vector<double> scores = squared_distances(gather_rows(data_.rows, rows, gathered));
    // `between` holds the squared distances from the mean of class `between_of` to every class.
    std::vector<double> between;
    size_t between_of = classes_;
    std::vector<double> x(parameters_.n_features);
    for (size_t i = 0; i < rows.size(); ++i) {
      double* own_scores = &scores[i * classes_];
      const std::optional<Removal> removal = removal_of(rows[i]);
      if (removal && shared_ && type_ == CovarianceType::full && between_of != removal->own) {
        between_of = removal->own;
        between = squared_distances(MatrixView(mean(between_of), 1, x.size()));
      }
      read_row(data_.rows, rows[i], x.data());
      const bool sound = removal && to_log_densities(*removal, x.data(), between, own_scores) &&
                         std::all_of(own_scores, own_scores + classes_,
                                     [](double score) { return std::isfinite(score); });
      if (sound) continue;
      doubtful[rows[i]] = 1;
      std::fill_n(own_scores, classes_, 0.0);
    }
    std::vector<double> posteriors(scores.size());
    answer_stored(Quantity::posterior, model_.priors, nullptr,
                  {MatrixView(scores, classes_), {posteriors.data(), posteriors.size()}},
                  Execution{1});
    for (size_t i = 0; i < rows.size(); ++i)
      write_reals(out, rows[i] * classes_, &posteriors[i * classes_], classes_);
  }

 private:
  const double* mean(size_t k) const { return &parameters_.means[k * parameters_.n_features]; }

  std::vector<double> squared_distances(const MatrixView& rows) const {
    std::vector<double> squared(rows.rows() * classes_);
    answer({Quantity::squared_distance, &model_}, {rows, {squared.data(), squared.size()}},
           Execution{1});
    return squared;
  }

  // Returns nothing if the fit without the row may be of another kind: if its class is then all but
  // empty, or has so few rows that it would be shrunk.
  std::optional<Removal> removal_of(size_t row) const {
    const size_t own = data_.labels.codes()[row];
    const double removed = std::min(data_.weight_of(row), 1.0);
    const double support = shared_ ? total_ : counts_[own];
    const double divisor =
        support - (options_.unbiased ? static_cast<double>(shared_ ? classes_ : 1) : 0.0);
    const bool has_rows_to_spare = type_ != CovarianceType::full || options_.shrinkage.amount() ||
                                   !is_short_of_rows(support - removed, used_.size());
    if (removed >= most_leverage * std::min(counts_[own], divisor) || !has_rows_to_spare)
      return std::nullopt;
    const double stretch = counts_[own] / (counts_[own] - removed);
    return Removal{own, stretch, removed * stretch / divisor, 1.0 - removed / divisor};
  }

  // Turns a row's squared distances into its left-out log-densities in place, up to a term that all
  // classes share. Returns false if the leverage is too high to trust them.
  bool to_log_densities(const Removal& removal, const double* x, const std::vector<double>& between,
                        double* scores) const {
    const std::vector<double>& peaks = model_.components->densities.log_peaks;
    const auto d = static_cast<double>(used_.size());
    const double to_own = scores[removal.own];
    if (type_ == CovarianceType::diag) return to_diagonal_log_densities(removal, x, scores);
    const bool full = type_ == CovarianceType::full;
    const double leverage = removal.share * to_own / (full || used_.empty() ? 1.0 : d);
    for (size_t k = 0; k < classes_; ++k) {
      if (!shared_) {
        scores[k] = peaks[k] - 0.5 * scores[k];
      } else if (full) {
        // This is z' C^-1 g, from three squared distances by the law of cosines.
        const double cross = 0.5 * (scores[k] + to_own - between[k]);
        scores[k] =
            -0.5 * removal.shrink * (scores[k] + removal.share / (1.0 - leverage) * cross * cross);
      } else {
        scores[k] *= -0.5 * removal.shrink / (1.0 - leverage);
      }
    }
    const double log_determinant =
        (full ? 1.0 : d) * std::log1p(-leverage) - d * std::log(removal.shrink);
    scores[removal.own] =
        (shared_ ? 0.0 : peaks[removal.own] - 0.5 * log_determinant) -
        0.5 * removal.shrink * removal.stretch * removal.stretch * to_own / (1.0 - leverage);
    return leverage < most_leverage;
  }

  // Does the work of to_log_densities for a diagonal covariance, in which each feature has a
  // leverage of its own.
  bool to_diagonal_log_densities(const Removal& removal, const double* x, double* scores) const {
    const std::vector<double>& peaks = model_.components->densities.log_peaks;
    const double* variances =
        &parameters_.covariances[shared_ ? 0 : removal.own * parameters_.n_features];
    for (size_t k = 0; k < classes_; ++k) scores[k] = shared_ ? 0.0 : peaks[k] - 0.5 * scores[k];
    double own = shared_ ? 0.0 : peaks[removal.own];
    for (const size_t j : used_) {
      const double deviation = x[j] - mean(removal.own)[j];
      const double leverage = removal.share * deviation * deviation / variances[j];
      if (!(leverage < most_leverage)) return false;
      const double change = (1.0 - leverage) / removal.shrink;
      const double half_precision = 0.5 / (variances[j] * change);
      own -= half_precision * std::pow(removal.stretch * deviation, 2) +
             (shared_ ? 0.0 : 0.5 * std::log(change));
      if (!shared_) continue;
      for (size_t k = 0; k < classes_; ++k)
        scores[k] -= half_precision * std::pow(x[j] - mean(k)[j], 2);
    }
    scores[removal.own] = own;
    return true;
  }

  const ModelState& model_;
  const LabelledRows& data_;
  const EstimateOptions& options_;
  const ModelParameters& parameters_;
  const std::vector<double>& counts_;
  const double total_;
  const std::vector<size_t> used_;
  const size_t classes_;
  const CovarianceType type_;
  const bool shared_;
};

// Marks the rows without which some feature is constant. A spherical leverage does not show them,
// since it is a mean over the features.
void mark_sole_dissenters(const LabelledRows& data, std::vector<char>& doubtful) {
  // A feature has a tally for each of its values, with the last row and the number of rows that
  // have it. A third value ends the search in that feature.
  struct Tally {
    double value;
    size_t row = 0;
    size_t count = 0;
  };
  std::vector<double> x(data.rows.columns());
  std::vector<std::vector<Tally>> tallies(x.size());
  for (size_t row = 0; row < data.rows.rows(); ++row) {
    if (data.weight_of(row) == 0.0) continue;
    read_row(data.rows, row, x.data());
    for (size_t j = 0; j < x.size(); ++j) {
      std::vector<Tally>& seen = tallies[j];
      if (seen.size() > 2) continue;
      const auto same = std::find_if(seen.begin(), seen.end(),
                                     [&](const Tally& tally) { return tally.value == x[j]; });
      Tally& tally = same != seen.end() ? *same : seen.emplace_back(Tally{x[j]});
      tally = {x[j], row, tally.count + 1};
    }
  }
  for (const std::vector<Tally>& seen : tallies) {
    for (const Tally& tally : seen) {
      if (seen.size() == 2 && tally.count == 1) doubtful[tally.row] = 1;
    }
  }
}

}  // namespace

void leave_one_out(const ModelState& model, const LabelledRows& data,
                   const EstimateOptions& options, const RealSink& out,
                   const Execution& execution) {
  const size_t rows = data.rows.rows();
  const Components& fitted = *model.components;
  check_output(out, rows, model.priors.size());
  const auto is_positive = [](double amount) { return amount > 0.0; };
  const bool regularised = (options.pooling > 0.0 && !fitted.parameters.structure.shared) ||
                           std::any_of(fitted.provenance.shrinkage.begin(),
                                       fitted.provenance.shrinkage.end(), is_positive);
  std::vector<char> doubtful(rows, regularised ? 1 : 0);
  if (!regularised) {
    const ClosedForm form(model, data, options);
    const size_t row_numbers = fitted.parameters.n_features + model.priors.size();
    const size_t task_rows = least_closed_form_rows + closed_form_task_numbers / row_numbers;
    const size_t tasks = divide_up(rows, task_rows);
    const double operations = closed_form_task_operations * static_cast<double>(tasks);
    run_tasks(tasks, count_workers(execution, tasks, operations), execution, rows,
              [&](size_t task, size_t) {
                form.score(task * task_rows, std::min((task + 1) * task_rows, rows), out, doubtful);
              });
    if (fitted.parameters.structure.type == CovarianceType::spherical)
      mark_sole_dissenters(data, doubtful);
  }
  // A row without weight is in no fit, so the whole model scores it. Such a row need not be finite,
  // and then gets NaN.
  std::vector<size_t> weightless;
  std::vector<size_t> refitted;
  std::vector<double> x(data.rows.columns());
  const std::vector<double> unknown(model.priors.size(), std::nan(""));
  for (size_t row = 0; row < rows; ++row) {
    if (data.weight_of(row) > 0.0) {
      if (doubtful[row] != 0) refitted.push_back(row);
      continue;
    }
    read_row(data.rows, row, x.data());
    if (std::all_of(x.begin(), x.end(), [](double value) { return std::isfinite(value); }))
      weightless.push_back(row);
    write_reals(out, row * unknown.size(), unknown.data(), unknown.size());
  }
  if (!weightless.empty()) {
    Gathered gathered;
    answer({Quantity::posterior, &model}, gathered.gather({data.rows, out}, weightless),
           unreported(execution));
    gathered.scatter({data.rows, out});
  }
  refit_without_each(std::move(refitted), model, data, options, out, execution);
}

}  // namespace fastbayes::detail
