#include "scoring/row_scorer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "fastbayes/error.hpp"
#include "scoring/far_row.hpp"
#include "support/rows.hpp"
#include "support/scratch.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// 16 KiB. Some hosts give a thread only 128 KiB.
constexpr size_t most_stack_numbers = 2048;

class RowScorer {
 public:
  static size_t scratch_size(const Query& query) {
    const size_t d = query.densities().features;
    return d + FarRow::scratch_size(d) + 2 * query.densities().classes + results_size(query) +
           panel_rows;
  }

  RowScorer(const Query& query, size_t row, double* scratch)
      : query_(query),
        densities_(query.densities()),
        row_(row),
        classes_(densities_.classes),
        x_(scratch),
        work_(x_ + densities_.features),
        results_(work_ + FarRow::scratch_size(densities_.features)),
        scores_(results_ + results_size(query)) {
    read_row(query.rows, row, x_);
  }

  bool run() {
    if (query_.rule != nullptr) {
      const RuleOptions& options = query_.rule->options;
      const bool marginalizes = options.missing == Missing::marginalize;
      const size_t missing = options.nodata || marginalizes ? count_missing() : 0;
      if (missing != 0) {
        if (!options.nodata || (marginalizes && missing < densities_.features)) return false;
        answer_nodata();
        return true;
      }
    }
    if (query_.quantity == Quantity::projection) {
      project();
    } else if (query_.quantity < Quantity::log_evidence) {
      answer_per_class();
    } else {
      answer_from_odds();
    }
    return true;
  }

 private:
  static size_t results_size(const Query& query) {
    return std::max(query.densities().classes,
                    query.rule != nullptr ? query.rule->costed_actions : 0) +
           panel_rows;
  }

  void write(const double* values) const {
    write_reals(query_.reals, row_ * query_.width(), values, query_.width());
  }
  void write(double value) const { write(&value); }
  void write_index(size_t index) const {
    const auto narrow = static_cast<std::int32_t>(index);
    write_indices(query_.indices, row_, &narrow, 1);
  }
  FarRow far() const {
    check_finite_row(x_, densities_.features, row_);
    return {densities_, x_, work_};
  }

  size_t count_missing() const {
    size_t missing = 0;
    for (size_t j = 0; j < densities_.features; ++j) {
      if (query_.rule->is_missing(x_[j])) {
        ++missing;
      } else if (!std::isfinite(x_[j])) {
        throw NonFiniteError(row_, j, x_[j]);
      }
    }
    return missing;
  }

  void answer_nodata() const {
    if (query_.gives_indices())
      return write_index(static_cast<size_t>(query_.rule->nodata_index()));
    std::fill_n(results_, query_.width(), std::numeric_limits<double>::quiet_NaN());
    write(results_);
  }

  // Returns whether they are all finite.
  bool raw_scores(Method method, double* out) const {
    const RowKernels& row = kernels().row;
    const size_t d = densities_.features;
    const CovarianceType type = densities_.whitening.type();
    if (method != Method::differences) {
      const double* centre = densities_.centre.as<double>();
      for (size_t j = 0; j < d; ++j) work_[j] = x_[j] - centre[j];
    }
    if (method == Method::linear) {
      row.product(work_, d, densities_.linear_panels.as<double>(), classes_, out);
    } else if (method == Method::whitened) {
      densities_.whitening.apply(0, work_, work_ + d);
      row.spherical_distances(work_ + d, d, densities_.whitened_gaussians<double>(), out);
    } else if (type == CovarianceType::full) {
      row.full_distances(x_, d, densities_.gaussians<double>(), work_, out);
    } else {
      (type == CovarianceType::diag ? row.diagonal_distances : row.spherical_distances)(
          x_, d, densities_.gaussians<double>(), out);
    }
    // The margin keeps differences of scores finite too.
    return std::all_of(out, out + classes_, [](double raw) { return std::abs(raw) < 1e307; });
  }

  void answer_per_class() const {
    const Method method = *query_.method<double>();
    const double* offsets = query_.scores<double>(method).offsets;
    const bool near = raw_scores(method, results_);
    for (size_t k = 0; k < classes_; ++k) {
      double& result = results_[k];
      const double far_distance = near ? 0.0 : far().distance(k);
      const double half_squared = near ? 0.5 * result : 0.5 * far_distance * far_distance;
      switch (query_.quantity) {
        case Quantity::squared_distance: result = 2.0 * half_squared; break;
        case Quantity::distance: result = near ? std::sqrt(result) : far_distance; break;
        case Quantity::p_value:
          result = query_.model->classes->laws().of_class[k].tail(2.0 * half_squared);
          break;
        default: result = offsets[k] - half_squared;
      }
    }
    write(results_);
  }

  struct Winner {
    size_t index;
    bool near;
    // If near.
    double score;
  };

  // Leaves every score less the winner's in scores_, and the raw scores in results_.
  Winner compare_classes(Method method) const {
    if (raw_scores(method, results_)) {
      const Affine<double> affine = query_.scores<double>(method);
      Winner best{0, true, -std::numeric_limits<double>::infinity()};
      for (size_t k = 0; k < classes_; ++k) {
        scores_[k] = affine.factor * results_[k] + affine.offsets[k];
        best.index = scores_[k] > best.score ? k : best.index;
        best.score = std::max(best.score, scores_[k]);
      }
      for (size_t k = 0; k < classes_; ++k) scores_[k] -= best.score;
      const std::optional<double> lowest = query_.lowest_trusted_score<double>(method);
      if (!lowest || best.score >= *lowest) return best;
    }
    return {far().relative_scores(distance_offsets(), scores_), false, 0.0};
  }

  const double* distance_offsets() const {
    return query_.scores<double>(Method::differences).offsets;
  }

  // Writes exp(score) and returns their sum, less the winner's 1.
  double exponentiate(size_t winner, double* out) const {
    double others = 0.0;
    for (size_t k = 0; k < classes_; ++k) {
      out[k] = std::exp(scores_[k]);
      if (k != winner) others += out[k];
    }
    return others;
  }

  void to_posteriors(size_t winner) const {
    const double total = 1.0 + exponentiate(winner, scores_);
    for (size_t k = 0; k < classes_; ++k) scores_[k] /= total;
  }

  void weigh(const Numbers& panels) const {
    kernels().row.product(scores_, classes_, panels.as<double>(), query_.rule->costed_actions,
                          results_);
  }

  void answer_from_odds() const {
    const Method method = *query_.method<double>();
    const Winner winner = compare_classes(method);
    switch (query_.quantity) {
      case Quantity::log_evidence: {
        const double distance = winner.near ? 0.0 : far().distance(winner.index);
        const double best = winner.near
                                ? winner.score
                                : distance_offsets()[winner.index] - 0.5 * distance * distance;
        return write(best + std::log1p(exponentiate(winner.index, results_)));
      }
      case Quantity::nearest:
        write_index(winner.index);
        return write(winner.near ? std::sqrt(results_[winner.index])
                                 : far().distance(winner.index));
      case Quantity::log_ratio:
        return write(winner.near
                         ? scores_[query_.first] - scores_[query_.second]
                         : far().score_gap(query_.first, query_.second, distance_offsets()));
      case Quantity::log_posterior: {
        const double log_total = std::log1p(exponentiate(winner.index, results_));
        for (size_t k = 0; k < classes_; ++k) scores_[k] -= log_total;
        return write(scores_);
      }
      case Quantity::posterior: to_posteriors(winner.index); return write(scores_);
      case Quantity::risk:
        to_posteriors(winner.index);
        if (!query_.rule->loss) {
          to_error_risks(scores_, 1, classes_, winner.index);
          return write(scores_);
        }
        weigh(query_.rule->costs->cost_panels);
        return write(results_);
      default: return write_index(decide(winner, method));
    }
  }

  size_t decide(const Winner& winner, Method method) const {
    if (query_.finds_outliers() && is_outlier(winner.near && method != Method::linear)) {
      return static_cast<size_t>(query_.rule->outlier_index());
    }
    if (!query_.weighs_losses()) return winner.index;
    const Costs& costs = *query_.rule->costs;
    double* weights = scores_ + classes_ + panel_rows;
    exponentiate(winner.index, weights);
    const size_t best = costs.best_action(weights, results_);
    const bool is_faint = costs.has_shared_best && results_[best] < least_trusted_regret<double>;
    return is_faint ? costs.best_action_by_logs(scores_) : best;
  }

  bool is_outlier(bool has_distances) const {
    const bool near = has_distances || raw_scores(*densities_.wide_methods.distances, results_);
    const double* limits = query_.rule->outlier_limits.as<double>();
    for (size_t k = 0; k < classes_; ++k) {
      if (near ? results_[k] <= limits[k] : far().distance(k) <= std::sqrt(limits[k])) return false;
    }
    return true;
  }

  // Only a coordinate that overflows on its way is redone, on a row scaled down.
  void project() const {
    const size_t d = densities_.features;
    check_finite_row(x_, d, row_);
    const auto project_scaled = [&](double scale, double* out) {
      for (size_t j = 0; j < d; ++j) work_[j] = scale * x_[j] - scale * query_.axes->centre[j];
      kernels().row.product(work_, d, query_.axes->panels.data(), query_.components, out);
    };
    project_scaled(1.0, results_);
    const auto is_finite = [](double value) { return std::isfinite(value); };
    if (!std::all_of(results_, results_ + query_.components, is_finite)) {
      project_scaled(0x1p-600, scores_);
      for (size_t i = 0; i < query_.components; ++i) {
        if (!is_finite(results_[i])) results_[i] = scores_[i] * 0x1p600;
      }
    }
    write(results_);
  }

  const Query& query_;
  const Densities& densities_;
  size_t row_;
  size_t classes_;
  double* x_;
  double* work_;
  double* results_;
  double* scores_;
};

}  // namespace

// Never inlined, so that a caller's loop does not pile up the stack.
__attribute__((noinline)) bool score_row(const Query& query, size_t row) {
  const size_t size = RowScorer::scratch_size(query);
  if (size > most_stack_numbers) {
    Scratch scratch(size);
    return RowScorer(query, row, scratch.data()).run();
  }
  auto* scratch = static_cast<double*>(__builtin_alloca(size * sizeof(double)));
  return RowScorer(query, row, scratch).run();
}

}  // namespace fastbayes::detail
