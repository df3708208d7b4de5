#include "scoring/row_scorer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "fastbayes/error.hpp"
#include "scoring/far_row.hpp"
#include "scoring/reduce.hpp"
#include "support/rows.hpp"
#include "support/scratch.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;
using Values = Tile<double>;

// 16 KiB. Some hosts give a thread only 128 KiB.
constexpr size_t most_stack_numbers = 2048;

// ln(sum(exp(score))) over some of the scores.
double log_sum(const double* scores, const std::uint32_t* begin, const std::uint32_t* end) {
  const std::uint32_t* top =
      std::max_element(begin, end, [&](size_t a, size_t b) { return scores[a] < scores[b]; });
  double others = 0.0;
  for (const std::uint32_t* member = begin; member != end; ++member) {
    // Most terms are too small to change the sum, and exp is slow.
    if (const double gap = scores[*member] - scores[*top]; member != top && gap > -60.0)
      others += std::exp(gap);
  }
  return others > 0.0 ? scores[*top] + std::log1p(others) : scores[*top];
}

class RowScorer {
 public:
  using Real = double;

  static size_t scratch_size(const Query& query) {
    return query.features() + FarRow::scratch_size(query.features()) + raw_size(query) +
           2 * (query.gaussians() + panel_rows) + query.scratch_size() +
           (query.row_priors ? query.classes() + query.gaussians() : 0);
  }

  RowScorer(const Query& query, const Plan<double>& plan, const Batch& batch, size_t row,
            double* room)
      : query_(query),
        plan_(plan),
        batch_(batch),
        row_(row),
        d_(query.features()),
        count_(query.gaussians()),
        ranked_(plan.class_offsets != nullptr ? query.classes() : count_),
        x_(room),
        work_(x_ + d_),
        raw_(work_ + FarRow::scratch_size(d_)),
        scores_(raw_ + raw_size(query)),
        odds_(scores_ + count_ + panel_rows),
        class_offsets_(plan.class_offsets),
        distance_offsets_(plan.distance_offsets) {
    read_row(batch.rows, row, x_);
  }

  bool answer() {
    if (query_.policy != nullptr) {
      const RuleOptions& options = query_.policy->options;
      const bool marginalizes = options.missing == Missing::marginalize;
      const size_t missing = options.nodata || marginalizes ? count_missing() : 0;
      if (missing != 0) {
        if (options.nodata && !(marginalizes && missing < d_)) {
          answer_nodata();
          return true;
        }
        take_inputs();
        return false;
      }
    }
    if (query_.row_priors || query_.row_costs) take_inputs();
    const Needs needs = query_.needs();
    if (needs.stage != Stage::features) near_ = find_raw_scores(plan_.method);
    if (needs.ranks) rank();
    reduce(query_, *this);
    return true;
  }

  // The steps of reduce.hpp.
  const Batch& batch() const { return batch_; }
  size_t first_row() const { return row_; }
  static size_t rows() { return 1; }
  double* scratch() const { return odds_ + count_ + panel_rows; }
  Values room_for_one() { return single(0.0); }
  // take_inputs() has refused all that a tile would defer.
  static void defer(size_t /*row*/) {}
  size_t settle_action(size_t /*row*/) const {
    return settle_best_action(*batch_.inputs->costs, row_, odds_, scores_);
  }
  static size_t stride() { return 1; }
  static double* lane(Values values, size_t /*row*/) { return values.data; }
  std::int32_t* winners() { return &winner_; }

  Values squared_distances() {
    for (size_t k = 0; k < count_ && !near_; ++k) raw_[k] = 2.0 * far_half_squared(k);
    return {raw_, 1, count_};
  }

  Values room_for_classes() const { return {odds_, 1, query_.classes()}; }

  Values distances() {
    for (size_t k = 0; k < count_; ++k) raw_[k] = distance(k);
    return {raw_, 1, count_};
  }

  Values winners_distances() { return single(distance(winner())); }

  Values absolute_scores() {
    for (size_t k = 0; k < count_; ++k) odds_[k] = absolute_score(k);
    if (plan_.class_offsets == nullptr) return {odds_, 1, count_};
    sum_classes(odds_, scores_);
    return {scores_, 1, ranked_};
  }

  Values score_gaps(size_t first, size_t second) {
    if (near_) return single(scores_[first] - scores_[second]);
    return single(far().group_gap(query_.model->groups(), first, second, plan_.distance_offsets));
  }

  Values softmax(Softmax result) {
    // The winner's 1 is left out, so that its log-posterior keeps its digits.
    double others = 0.0;
    for (size_t k = 0; k < ranked_; ++k) {
      odds_[k] = std::exp(scores_[k]);
      if (k != winner()) others += odds_[k];
    }
    switch (result) {
      case Softmax::odds: break;
      case Softmax::posteriors:
        for (size_t k = 0; k < ranked_; ++k) odds_[k] /= 1.0 + others;
        break;
      case Softmax::log_posteriors: {
        const double log_total = std::log1p(others);
        for (size_t k = 0; k < ranked_; ++k) odds_[k] = scores_[k] - log_total;
        break;
      }
      case Softmax::log_total: return single(absolute_score(winner()) + std::log1p(others));
    }
    return {odds_, 1, ranked_};
  }

  Values weigh(Values odds, const Numbers& panels) {
    const size_t actions = query_.costs()->actions;
    kernels().row.product(odds.data, odds.lines, panels.as<double>(), actions, raw_);
    return {raw_, 1, actions};
  }

  // Only its sign counts.
  const double* outlier_margins() {
    if (!near_ || plan_.distance_method != plan_.method)
      near_ = find_raw_scores(plan_.distance_method);
    const double* limits = query_.policy->outlier_limits.as<double>();
    for (size_t k = 0; k < count_; ++k) {
      if (near_ ? raw_[k] <= limits[k] : far().distance(k) <= std::sqrt(limits[k]))
        return single(0.0).data;
    }
    return single(-1.0).data;
  }

  void rank_actions(Values odds, const Costs& costs) {
    if (!costs.is_short) {
      winner_ = static_cast<std::int32_t>(costs.best_action(odds.data, scores_, raw_));
      return;
    }
    odds.data[winner()] = 0.0;
    kernels().row.product(odds.data, odds.lines, costs.short_panels.as<double>(),
                          costs.short_lines(), raw_);
    odds.data[winner()] = 1.0;
    winner_ = static_cast<std::int32_t>(costs.best_short_action(winner(), raw_, 1));
  }

  // Only a coordinate that overflows on its way is redone, on a row scaled down.
  Values projections() {
    const FisherAxes& axes = query_.model->axes();
    check_finite_row(x_, d_, row_);
    const auto project_scaled = [&](double scale, double* out) {
      for (size_t j = 0; j < d_; ++j) work_[j] = scale * x_[j] - scale * axes.centre[j];
      kernels().row.product(work_, d_, axes.panels.data(), query_.asked, out);
    };
    project_scaled(1.0, raw_);
    const auto is_finite = [](double value) { return std::isfinite(value); };
    if (!std::all_of(raw_, raw_ + query_.asked, is_finite)) {
      project_scaled(0x1p-600, scores_);
      for (size_t i = 0; i < query_.asked; ++i) {
        if (!is_finite(raw_[i])) raw_[i] = scores_[i] * 0x1p600;
      }
    }
    return {raw_, 1, query_.asked};
  }

  void store(Values values) const {
    write_reals(batch_.reals, row_ * values.lines, values.data, values.lines);
  }
  void store_winners() const { write_indices(batch_.indices, row_, &winner_, 1); }

 private:
  // Risks go there too.
  static size_t raw_size(const Query& query) {
    return std::max(query.gaussians(), query.policy != nullptr ? query.policy->costed_actions : 0) +
           panel_rows;
  }

  size_t winner() const { return static_cast<size_t>(winner_); }
  Values single(double value) { return {&(single_ = value), 1, 1}; }

  FarRow far() const {
    check_finite_row(x_, d_, row_);
    return {query_.densities(), x_, work_};
  }
  double distance(size_t k) const { return near_ ? std::sqrt(raw_[k]) : far().distance(k); }
  // It may be finite where the whole is not.
  double far_half_squared(size_t k) const {
    const double far_distance = far().distance(k);
    return 0.5 * far_distance * far_distance;
  }
  double absolute_score(size_t k) const {
    return plan_.distance_offsets[k] - (near_ ? 0.5 * raw_[k] : far_half_squared(k));
  }

  void take_inputs() {
    check_row_inputs(query_, *batch_.inputs, row_, scratch());
    if (!query_.row_priors) return;
    double* of_class = scratch() + query_.scratch_size();
    double* of_component = of_class + ranked_;
    read_priors(*batch_.inputs->priors, row_, of_class);
    for (size_t k = 0; k < ranked_; ++k)
      of_class[k] = std::log(of_class[k]) + plan_.class_offsets[k];
    // A far row is measured against a class that can win.
    for (size_t m = 0; m < count_; ++m) {
      const double offset = of_class[query_.model->class_of(m)];
      of_component[m] = std::isfinite(offset) ? plan_.distance_offsets[m] : offset;
    }
    class_offsets_ = of_class;
    distance_offsets_ = of_component;
  }

  size_t count_missing() const {
    size_t missing = 0;
    for (size_t j = 0; j < d_; ++j) {
      if (query_.policy->is_missing(x_[j])) {
        ++missing;
      } else if (!std::isfinite(x_[j])) {
        throw NonFiniteError(row_, j, x_[j]);
      }
    }
    return missing;
  }

  void answer_nodata() {
    winner_ = query_.policy->nodata_index();
    if (query_.needs().gives_index) store_winners();
    std::fill_n(raw_, query_.width(), std::numeric_limits<double>::quiet_NaN());
    if (query_.width() != 0) store({raw_, 1, query_.width()});
  }

  // Returns whether they can be used as they are.
  bool find_raw_scores(Method method) {
    if (method == Method::stored) {
      check_finite_row(x_, d_, row_);
      std::copy_n(x_, d_, raw_);
      return true;
    }
    const RowKernels& row = kernels().row;
    const Densities& densities = query_.densities();
    const CovarianceType type = densities.whitening.type();
    if (method != Method::differences) {
      const double* centre = densities.centre.as<double>();
      for (size_t j = 0; j < d_; ++j) work_[j] = x_[j] - centre[j];
    }
    if (method == Method::linear) {
      row.product(work_, d_, densities.linear_panels.as<double>(), count_, raw_);
    } else if (method == Method::whitened) {
      densities.whitening.apply(0, work_, work_ + d_);
      row.spherical_distances(work_ + d_, d_, densities.whitened_gaussians<double>(), raw_);
    } else if (type == CovarianceType::full) {
      row.full_distances(x_, d_, densities.gaussians<double>(), work_, raw_);
    } else {
      (type == CovarianceType::diag ? row.diagonal_distances : row.spherical_distances)(
          x_, d_, densities.gaussians<double>(), raw_);
    }
    // The margin keeps differences of scores finite too.
    return std::all_of(raw_, raw_ + count_, [](double raw) { return std::abs(raw) < 1e307; });
  }

  // From the components' scores to the classes'.
  void sum_classes(const double* scores, double* out) const {
    const Groups groups = query_.model->groups();
    for (size_t k = 0; k < ranked_; ++k) {
      const double sum = groups.starts == nullptr
                             ? scores[k]
                             : log_sum(scores, groups.members + groups.starts[k],
                                       groups.members + groups.starts[k + 1]);
      out[k] = class_offsets_[k];
      if (std::isfinite(out[k])) out[k] += plan_.tempering * sum;
    }
  }

  // Subtracts the best of scores_ from all, makes it the winner, and returns it.
  double subtract_best() {
    double best = -std::numeric_limits<double>::infinity();
    size_t leader = 0;
    for (size_t k = 0; k < ranked_; ++k) {
      leader = scores_[k] > best ? k : leader;
      best = std::max(best, scores_[k]);
    }
    for (size_t k = 0; k < ranked_; ++k) scores_[k] -= best;
    winner_ = static_cast<std::int32_t>(leader);
    return best;
  }

  // Leaves every score less the winner's in scores_.
  void rank() {
    const bool sums = plan_.class_offsets != nullptr;
    double* own = sums ? odds_ : scores_;
    if (near_) {
      for (size_t k = 0; k < count_; ++k)
        own[k] = plan_.scores.factor * raw_[k] + plan_.scores.offsets[k];
      if (sums) sum_classes(own, scores_);
      const double best = subtract_best();
      // Tempering may overflow.
      near_ = best >= plan_.lowest_trusted.value_or(-1e308) && best < 1e308;
      if (near_ || query_.model == nullptr) return;
    }
    winner_ = static_cast<std::int32_t>(far().relative_scores(distance_offsets_, own));
    if (!sums) return;
    sum_classes(own, scores_);
    subtract_best();
  }

  const Query& query_;
  const Plan<double>& plan_;
  const Batch& batch_;
  const size_t row_;
  const size_t d_;
  // Of the Gaussians, and of the scores that are ranked: theirs, or the classes'.
  const size_t count_;
  const size_t ranked_;
  double* x_;
  double* work_;
  double* raw_;
  double* scores_;
  double* odds_;
  // The plan's, or this row's own.
  const double* class_offsets_;
  const double* distance_offsets_;
  // Whether raw_ can be trusted. If not, FarRow gives what is needed.
  bool near_ = true;
  std::int32_t winner_ = 0;
  double single_ = 0.0;
};

}  // namespace

// Never inlined, so that a caller's loop does not pile up the stack.
FASTBAYES_NOINLINE bool score_row(const Query& query, const Plan<double>& plan, const Batch& batch,
                                  size_t row) {
  const size_t size = RowScorer::scratch_size(query);
  std::optional<Scratch> borrowed;
  auto* scratch = size > most_stack_numbers
                      ? borrowed.emplace(size).data()
                      : static_cast<double*>(FASTBAYES_ALLOCA(size * sizeof(double)));
  return RowScorer(query, plan, batch, row, scratch).answer();
}

}  // namespace fastbayes::detail
