// RowScorer has the steps of reduce.hpp for one row, whether it is near or far. The two calls at
// the end lay out its scratch, and give it the rows.
#include "scoring/row_scorer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <type_traits>

#include "fastbayes/error.hpp"
#include "scoring/far_row.hpp"
#include "scoring/reduce.hpp"
#include "scoring/row_scores.hpp"
#include "support/rows.hpp"
#include "support/scratch.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;
using Values = Tile<double>;

// Returns the doubles to set aside for one row's raw scores. Its risks later take their place.
size_t raw_size(const Query& query) {
  return padded_row(
      std::max(query.gaussians(), query.policy != nullptr ? query.policy->costed_actions : 0));
}

class RowScorer {
 public:
  using Real = double;

  // Returns the doubles that the constructor needs as `room`.
  static size_t room_size(const Query& query) {
    return 3 * padded_row(query.gaussians()) + stakes_room(query) +
           padded_row(query.scratch_size() +
                      (query.row_priors ? query.classes() + query.gaussians() : 0));
  }
  // Returns the further doubles that answer() needs, for the row's features and the work on them.
  static size_t row_room_size(const Query& query) {
    const size_t d = query.features();
    return padded_row(d) + std::max(FarRow::scratch_size(d), room_for_row_scores(query, 1));
  }

  RowScorer(const Query& query, const Plan<double>& plan, const Batch& batch, double* room)
      : query_(query),
        plan_(plan),
        batch_(batch),
        kernels_(kernels().row),
        d_(query.features()),
        gaussians_(query.gaussians()),
        ranked_count_(plan.class_offsets != nullptr ? query.classes() : gaussians_),
        scores_(room),
        odds_(scores_ + padded_row(gaussians_)),
        terms_(odds_ + padded_row(gaussians_)),
        stakes_(terms_ + padded_row(gaussians_)),
        scratch_(stakes_ + stakes_room(query)),
        log_stakes_(query.reads_amounts() ? stakes_ + stakes_room(query) / 2 : scores_),
        class_offsets_(plan.class_offsets),
        distance_offsets_(plan.distance_offsets) {}

  // Answers from raw scores that are at hand, and from squared distances if the query finds
  // outliers. Returns false, with nothing written, if they cannot be trusted or the row's inputs
  // are bad.
  bool answer_near(size_t row, double* raw, const double* distances) {
    row_ = row;
    raw_ = raw;
    distances_ = distances;
    const Costs* costs = query_.costs();
    weighs_in_float_ = costs != nullptr && costs->narrows_few_rows && suits_float(query_, batch_);
    if (query_.row_priors || query_.row_costs || query_.reads_amounts()) {
      if (!has_possible_inputs(query_, batch_, row, scratch())) return false;
      take_priors();
    }
    if (distances != raw && !is_moderate(distances)) return false;
    if (!(query_.needs().ranks ? rank_near() : is_moderate(raw))) return false;
    reduce(query_, *this);
    return true;
  }

  // Answers for any row, from its features. Returns false, with nothing written, if it has gaps to
  // integrate out. `raw` is room for raw_size() numbers, and `room` for row_room_size().
  bool answer(size_t row, double* raw, double* room) {
    row_ = row;
    raw_ = raw;
    x_ = room;
    work_ = room + padded_row(d_);
    read_row(batch_.rows, row, x_);
    if (query_.policy != nullptr) {
      const RuleOptions& options = query_.policy->options;
      const bool marginalizes = options.missing == Missing::marginalize;
      const size_t missing = options.nodata || marginalizes ? count_missing() : 0;
      if (missing != 0) {
        if (options.nodata && !(marginalizes && missing < d_)) {
          answer_nodata();
          return true;
        }
        check_row_inputs(query_, batch_, row_, scratch());
        return false;
      }
    }
    check_row_inputs(query_, batch_, row_, scratch());
    take_priors();
    is_near_ = find_raw_scores(plan_.method);
    if (query_.needs().ranks) rank();
    reduce(query_, *this);
    return true;
  }

  // These are the steps that reduce.hpp takes, and tile_scorer.hpp describes.
  const Batch& batch() const { return batch_; }
  size_t first_row() const { return row_; }
  static size_t rows() { return 1; }
  double* scratch() const { return scratch_; }
  Values room_for_one() { return single(0.0); }
  // The inputs that a tile would defer a row for have been checked already.
  static void defer(size_t /*row*/) {}
  size_t settle_action(size_t /*row*/) const {
    return settle_best_action(*batch_.inputs->costs, query_.surcharges(), row_, odds_, scores_);
  }
  static size_t stride() { return 1; }
  static double* lane(Values values, size_t /*row*/) { return values.data; }
  std::int32_t* winners() { return &winner_; }

  Values squared_distances() {
    if (!is_near_) {
      for (size_t k = 0; k < gaussians_; ++k) raw_[k] = 2.0 * far_half_squared(k);
    }
    return {raw_, 1, gaussians_};
  }

  Values room_for_classes() const { return {odds_, 1, query_.classes()}; }

  Values distances() {
    for (size_t k = 0; k < gaussians_; ++k) raw_[k] = distance(k);
    return {raw_, 1, gaussians_};
  }

  Values winners_distances() { return single(distance(winner())); }

  Values absolute_scores() {
    for (size_t k = 0; k < gaussians_; ++k) odds_[k] = absolute_score(k);
    if (plan_.class_offsets == nullptr) return {odds_, 1, gaussians_};
    sum_classes(odds_, scores_);
    return {scores_, 1, ranked_count_};
  }

  Values log_ratios(size_t first, size_t second) {
    if (is_near_) return single(scores_[first] - scores_[second]);
    return single(
        far().group_margin(query_.model->groups(), first, second, plan_.distance_offsets));
  }

  Values softmax(Softmax result) {
    // The winner's 1 is left out, so that its log-posterior keeps its digits.
    const double others = kernels_.exponentiate(scores_, ranked_count_, lead_, odds_);
    switch (result) {
      case Softmax::odds: break;
      case Softmax::posteriors: {
        const double share = 1.0 / (1.0 + others);
        for (size_t k = 0; k < ranked_count_; ++k) odds_[k] *= share;
        break;
      }
      case Softmax::log_posteriors: {
        const double log_total = std::log1p(others);
        for (size_t k = 0; k < ranked_count_; ++k) odds_[k] = scores_[k] - log_total;
        break;
      }
      case Softmax::log_total: return single(absolute_score(winner()) + std::log1p(others));
    }
    return {odds_, 1, ranked_count_};
  }

  Values weigh(Values odds, const Numbers& panels) {
    const size_t actions = query_.costs()->actions;
    const Values stakes = stakes_of(odds);
    times_row(panels.as<double>(), stakes.data, stakes.lines, actions, raw_);
    return {raw_, 1, actions};
  }

  // Only the sign of a margin is read, so this gives -1 for an outlier and 0 for any other row.
  const double* outlier_margins() {
    if (distances_ == nullptr && (!is_near_ || plan_.distance_method != plan_.method))
      is_near_ = find_raw_scores(plan_.distance_method);
    const double* squared = distances_ != nullptr ? distances_ : raw_;
    const double* limits = query_.policy->outlier_limits.as<double>();
    for (size_t k = 0; k < gaussians_; ++k) {
      if (is_near_ ? squared[k] <= limits[k] : far().distance(k) <= std::sqrt(limits[k]))
        return single(0.0).data;
    }
    return single(-1.0).data;
  }

  void rank_actions(Values odds, const Costs& costs) {
    if (!costs.is_short) {
      // raw_ holds twice as many floats as doubles, so it has room for both the odds and the risks.
      const std::optional<size_t> narrow =
          weighs_in_float_ ? costs.best_action_in_float(odds.data, reinterpret_cast<float*>(raw_))
                           : std::nullopt;
      winner_ = static_cast<std::int32_t>(
          narrow ? *narrow : costs.best_action(stakes_of(odds).data, log_stakes_, raw_));
      return;
    }
    odds.data[winner()] = 0.0;
    times_row(costs.short_panels.as<double>(), odds.data, odds.lines, costs.short_lines(), raw_);
    odds.data[winner()] = 1.0;
    winner_ = static_cast<std::int32_t>(costs.best_short_action(winner(), raw_, 1));
  }

  // Only a coordinate that overflows on its way is redone, on a row scaled down.
  Values projections() {
    if (!is_near_) {
      const FisherAxes& axes = query_.model->axes();
      check_finite_row(x_, d_, row_);
      constexpr double down = 0x1p-600;
      constexpr double up = 1 / down;
      for (size_t j = 0; j < d_; ++j) work_[j] = down * x_[j] - down * axes.centre[j];
      times_row(axes.panels.data(), work_, d_, query_.asked, scores_);
      for (size_t i = 0; i < query_.asked; ++i) {
        if (!std::isfinite(raw_[i])) raw_[i] = scores_[i] * up;
      }
    }
    return {raw_, 1, query_.asked};
  }

  void store(Values values) const {
    write_reals(batch_.reals, row_ * values.lines, values.data, values.lines);
  }
  void store_winners() const { write_indices(batch_.indices, row_, &winner_, 1); }

 private:
  // Returns the doubles to set aside for the stakes, and then for their logarithms.
  static size_t stakes_room(const Query& query) {
    return query.reads_amounts() ? 2 * padded_row(query.costs()->stakes) : 0;
  }
  // Returns the stakes, which the costs multiply (model/costs.hpp). Under a fixed loss they are the
  // odds.
  Values stakes_of(Values odds) {
    if (!query_.reads_amounts()) return odds;
    std::copy_n(odds.data, ranked_count_, stakes_);
    std::copy_n(scores_, ranked_count_, log_stakes_);
    size_t line = ranked_count_;
    for (const size_t column : query_.costs()->amounts.columns) {
      const double amount = amount_of(batch_, row_, column);
      for (const double factor : {std::max(amount, 0.0), std::max(-amount, 0.0)}) {
        const double log_factor =
            factor > 0.0 ? std::log(factor) : -std::numeric_limits<double>::infinity();
        for (size_t k = 0; k < ranked_count_; ++k, ++line) {
          stakes_[line] = odds.data[k] * factor;
          log_stakes_[line] = scores_[k] + log_factor;
        }
      }
    }
    return {stakes_, 1, line};
  }

  size_t winner() const { return static_cast<size_t>(winner_); }
  Values single(double value) {
    single_ = value;
    return {&single_, 1, 1};
  }

  FarRow far() const {
    check_finite_row(x_, d_, row_);
    return {query_.densities(), x_, work_};
  }
  double distance(size_t k) const { return is_near_ ? std::sqrt(raw_[k]) : far().distance(k); }
  // Half of a squared distance may be finite where the whole overflows.
  double far_half_squared(size_t k) const {
    const double far_distance = far().distance(k);
    return 0.5 * far_distance * far_distance;
  }
  double absolute_score(size_t k) const {
    return plan_.distance_offsets[k] - (is_near_ ? 0.5 * raw_[k] : far_half_squared(k));
  }

  // Puts the row's own priors into offsets, which are kept just past the reducers' scratch.
  void take_priors() {
    if (!query_.row_priors) return;
    double* of_class = scratch() + query_.scratch_size();
    double* of_component = of_class + ranked_count_;
    read_priors(*batch_.inputs->priors, row_, of_class);
    for (size_t k = 0; k < ranked_count_; ++k)
      of_class[k] = std::log(of_class[k]) + plan_.class_offsets[k];
    // A far row is measured against a class that can win.
    for (size_t m = 0; m < gaussians_; ++m) {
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

  // Fills in raw_. Returns false if the row is far or bad, so that those scores cannot be used.
  bool find_raw_scores(Method method) {
    if (method == Method::stored) {
      check_finite_row(x_, d_, row_);
      std::copy_n(x_, d_, raw_);
      return true;
    }
    find_row_scores<double>(query_, method, source_of(batch_.rows, row_, 1), work_,
                            {raw_, 1, query_.raw_scores(), 0});
    return is_moderate(raw_);
  }

  // Returns whether the raw scores are finite, and so are their differences.
  bool is_moderate(const double* raw) const {
    return kernels_.rank(raw, query_.raw_scores(), plan_.scores, terms_).is_moderate;
  }

  // Turns the components' scores into the classes' scores, as Plan::class_offsets describes.
  void sum_classes(const double* scores, double* out) const {
    const Groups groups = query_.model->groups();
    if (groups.starts != nullptr) kernels_.sum_groups(scores, groups, terms_, out);
    const double* sums = groups.starts != nullptr ? out : scores;
    for (size_t k = 0; k < ranked_count_; ++k) {
      const double offset = class_offsets_[k];
      out[k] = std::isfinite(offset) ? offset + plan_.tempering * sums[k] : offset;
    }
  }

  // The Gaussians' scores go to odds_ if they have yet to be summed, and else straight to scores_.
  double* component_scores() const { return plan_.class_offsets != nullptr ? odds_ : scores_; }

  // Sums the Gaussians' scores in odds_ into the classes' scores in scores_, and finds the lead.
  void rank_classes() {
    sum_classes(odds_, scores_);
    lead_ =
        kernels_.rank(scores_, ranked_count_, {1, query_.densities().zeros.as<double>()}, scores_);
  }

  // Fills in scores_ and the winner. Returns whether those can be trusted.
  bool rank_near() {
    lead_ = kernels_.rank(raw_, gaussians_, plan_.scores, component_scores());
    const bool is_moderate = lead_.is_moderate;
    if (plan_.class_offsets != nullptr) rank_classes();
    winner_ = lead_.index;
    // Dividing moderate scores by a low temperature may still overflow.
    constexpr double near_overflow = 1e308;
    return is_moderate && lead_.score >= plan_.lowest_trusted.value_or(-near_overflow) &&
           lead_.score < near_overflow;
  }

  // Fills in scores_ and the winner for any row. A far row's scores are relative to its best
  // Gaussian.
  void rank() {
    if (is_near_) is_near_ = rank_near();
    if (is_near_ || query_.model == nullptr) return;
    const size_t best = far().relative_scores(distance_offsets_, component_scores());
    lead_ = {static_cast<std::int32_t>(best), true, 0.0};
    if (plan_.class_offsets != nullptr) rank_classes();
    winner_ = lead_.index;
  }

  const Query& query_;
  const Plan<double>& plan_;
  const Batch& batch_;
  const RowReductions& kernels_;
  const size_t d_;
  const size_t gaussians_;
  // The scores that are ranked are the classes' if the plan sums them, and else the Gaussians'.
  const size_t ranked_count_;
  double* scores_;
  double* odds_;
  double* terms_;
  double* stakes_;
  double* scratch_;
  // Under a fixed loss, this points to scores_.
  double* log_stakes_;

  // The rest describes the current row. Only answer() reads its features, and only answer_near() is
  // given distances.
  size_t row_ = 0;
  double* raw_ = nullptr;
  const double* distances_ = nullptr;
  double* x_ = nullptr;
  double* work_ = nullptr;
  // These offsets are the plan's, unless the row has its own priors.
  const double* class_offsets_;
  const double* distance_offsets_;
  // A row is near if raw_ can be trusted. Otherwise FarRow gives what is needed.
  bool is_near_ = true;
  bool weighs_in_float_ = false;
  // The lead is the best of scores_. The winner starts as that class, and may become an action.
  Lead lead_{};
  std::int32_t winner_ = 0;
  double single_ = 0.0;
};

}  // namespace

template <class T>
std::uint64_t score_few_rows(const Query& query, const Plan<double>& plan, const Batch& batch,
                             size_t first, size_t count) {
  static_assert(most_rows_at_once <= 64, "the result has a bit for each row");
  constexpr bool widens = std::is_same_v<T, float>;
  const size_t stride = raw_size(query);
  const bool has_distances = plan.distance_method != plan.method;
  const size_t scores_size = (has_distances ? 2 : 1) * count * stride;
  const size_t source_size = scores_size + room_for_row_scores(query, count);
  const size_t scorer_size = RowScorer::room_size(query) + (widens ? 2 * stride : 0);
  std::uint64_t unsettled = 0;
  // The room starts with two rows of doubles if scores must be widened, and then has the scorer's
  // part. The rest is in the precision T: the raw scores, any distances, and room to find both.
  with_scratch(scorer_size + source_size / (widens ? 2 : 1), [&](double* room) {
    T* const raw = reinterpret_cast<T*>(room + scorer_size);
    T* const distances = has_distances ? raw + count * stride : raw;
    const Source rows = source_of(batch.rows, first, count);
    const size_t length = query.raw_scores();
    find_row_scores<T>(query, plan.method, rows, raw + scores_size, {raw, count, length, stride});
    if (has_distances) {
      find_row_scores<T>(query, plan.distance_method, rows, raw + scores_size,
                         {distances, count, length, stride});
    }
    const auto as_doubles = [&](T* values, [[maybe_unused]] double* copy) {
      if constexpr (widens) {
        kernels().row.widen(values, length, copy);
        return copy;
      } else {
        return values;
      }
    };
    RowScorer scorer(query, plan, batch, room + (widens ? 2 * stride : 0));
    for (size_t i = 0; i < count; ++i) {
      double* own = as_doubles(raw + i * stride, room);
      const double* squared =
          has_distances ? as_doubles(distances + i * stride, room + stride) : own;
      if (!scorer.answer_near(first + i, own, squared)) unsettled |= std::uint64_t{1} << i;
    }
  });
  return unsettled;
}

template std::uint64_t score_few_rows<float>(const Query&, const Plan<double>&, const Batch&,
                                             size_t, size_t);
template std::uint64_t score_few_rows<double>(const Query&, const Plan<double>&, const Batch&,
                                              size_t, size_t);

bool score_row(const Query& query, const Plan<double>& plan, const Batch& batch, size_t row) {
  const size_t scorer_at = raw_size(query);
  const size_t row_at = scorer_at + RowScorer::room_size(query);
  bool is_answered = false;
  with_scratch(row_at + RowScorer::row_room_size(query), [&](double* room) {
    is_answered = RowScorer(query, plan, batch, room + scorer_at).answer(row, room, room + row_at);
  });
  return is_answered;
}

}  // namespace fastbayes::detail
