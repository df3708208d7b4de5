// Each step runs a kernel over the whole tile. No step raises an error: a row that looks wrong is
// deferred, and goes through the remaining steps with values that do no harm.
#include "scoring/tile_scorer.hpp"

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>

#include "scoring/reduce.hpp"
#include "scoring/work.hpp"
#include "support/rows.hpp"

namespace fastbayes::detail {

using std::size_t;

template <class T>
TileShape TileScorer<T>::shape_for(const Query& query, const Plan<T>& plan, size_t rows) {
  const size_t d = query.features();
  const size_t count = query.gaussians();
  const size_t products = products_per_row(query, plan.method) + risk_products(query);

  const size_t strip_rows = tile_kernels<T>().strip_rows;
  const size_t lines = (plan.method == Method::linear ? d : 2 * d) + count + risk_lines(query);
  size_t strips = strips_per_tile(lines * strip_rows * sizeof(T), products * sizeof(T));
  if (waits_for_memory(rows, d * sizeof(T), products / d)) {
    const size_t input_bytes = kernels().tuning.streamed_input_bytes;
    strips = std::clamp<size_t>(input_bytes / (strip_rows * d * sizeof(T)), 1, strips);
  }

  // These rough costs, in floating-point operations, set the length of a task and the number of
  // threads. They change no answer. The reducers work on their scratch one number at a time.
  constexpr size_t to_load_or_store = 16;
  constexpr size_t to_rank_a_score = 8;
  constexpr size_t to_sum_a_component = 40;
  constexpr size_t to_use_scratch = 60;
  constexpr size_t to_find_a_p_value = 1500;
  size_t operations =
      2 * products + to_load_or_store * (d + query.width()) + to_rank_a_score * count;
  if (count > query.classes()) operations += to_sum_a_component * count;
  operations +=
      to_use_scratch * query.scratch_size() * (query.row_costs ? query.policy->costed_actions : 1);
  if (query.quantity == Quantity::p_value) operations += to_find_a_p_value * count;
  if (plan.distance_method != plan.method)
    operations += 2 * products_per_row(query, plan.distance_method);
  return {std::min(strips * strip_rows, round_up(std::max<size_t>(rows, 1), strip_rows)),
          static_cast<double>(operations), least_tile_rows<T>(query, plan.method)};
}

template <class T>
TileScorer<T>::TileScorer(const Query& query, const Plan<T>& plan, const Batch& like)
    : TileScorer(
          query, plan, like,
          make_raw_scores(query, plan, like.rows, shape_for(query, plan, like.rows.rows()).rows)) {}

template <class T>
TileScorer<T>::TileScorer(const Query& query, const Plan<T>& plan, const Batch& like,
                          std::unique_ptr<RawScores<T>> source)
    : query_(query),
      plan_(plan),
      kernels_(tile_kernels<T>()),
      source_(std::move(source)),
      tile_rows_(shape_for(query, plan, like.rows.rows()).rows),
      ranking_(plan.class_offsets != nullptr ? Affine<T>{1, plan.class_offsets} : plan.scores) {
  const bool narrows = like.reals.single && sizeof(T) > sizeof(float);
  raw_.lines = query.raw_scores();
  arena_.allocate([&](auto place) {
    place(raw_.data, tile_rows_ * raw_.lines);
    place(class_scores_,
          query.row_priors || (query.model != nullptr && query.model->needs_class_scores())
              ? tile_rows_ * query.classes()
              : 0);
    place(scratch_, query.scratch_size());
    place(amounts_, tile_rows_ * query.amounts());
    place(risks_, tile_rows_ * risk_lines(query));
    place(best_, tile_rows_);
    place(row_major_, narrows ? tile_rows_ * query.width() : 0);
    place(winners_, tile_rows_);
    place(margins_, tile_rows_);
    place(margin_winners_, tile_rows_);
  });
}

template <class T>
void TileScorer<T>::score(const Batch& batch, size_t first, size_t end,
                          std::vector<size_t>& deferred) {
  batch_ = &batch;
  deferred_ = &deferred;
  const size_t whole_strips = tile_rows_ / stride();
  for (first_ = first; first_ < end; first_ += tile_rows_) {
    rows_ = std::min(tile_rows_, end - first_);
    raw_.strips = rows_ == tile_rows_ ? whole_strips : divide_up(rows_, stride());
    const auto earlier = static_cast<std::ptrdiff_t>(deferred.size());
    score_tile();
    reduce(query_, *this);
    if (deferred.begin() + earlier == deferred.end()) continue;
    std::sort(deferred.begin() + earlier, deferred.end());
    deferred.erase(std::unique(deferred.begin() + earlier, deferred.end()), deferred.end());
  }
}

// Finds the tile's scores and winners. Every quantity is ranked here, since that is also how NaN
// and overflow are found.
template <class T>
void TileScorer<T>::score_tile() {
  ranked_ = raw_;
  const std::optional<bool> all_won =
      source_->find(tile_rows(), {raw_, plan_.scores, winners_, best_});
  // A source that returns a value has ranked the rows itself.
  if (all_won.has_value()) return defer_unsettled(*all_won);
  if (plan_.class_offsets != nullptr) {
    ranked_ = room_for_classes();
    kernels_.sum_groups(raw_, plan_.scores, query_.model->groups(), plan_.tempering, ranked_.data);
  }
  if (query_.row_priors) {
    for (size_t row = 0; row < rows_; ++row) {
      if (!add_priors_to(row)) defer(row);
    }
  }
  // A decision that weighs no losses runs no softmax, so its spare rows need no true best score.
  if (query_.quantity == Quantity::decision && !query_.weighs_losses())
    ranked_.spare_rows = ranked_.strips * stride() - rows_;
  defer_unsettled(kernels_.argmax(ranked_, ranking_, winners_, best_), plan_.lowest_trusted);
}

// Adds the logarithms of a row's own priors to its scores. Returns false if it must be deferred.
template <class T>
bool TileScorer<T>::add_priors_to(size_t row) {
  // Minus infinity would pass for overflow, so a prior of 0 gets a score far below any that is
  // trusted. That is exact for odds, but not for a log-posterior.
  constexpr T ruled_out = T(-1e30);
  constexpr T largest_trusted_score = T(1e20);
  if (!read_priors(*batch_->inputs->priors, first_ + row, scratch_)) return false;
  T* score = lane(ranked_, row);
  for (size_t k = 0; k < ranked_.lines; ++k, score += stride()) {
    const double prior = scratch_[k];
    const bool is_sound = std::abs(*score) < largest_trusted_score &&
                          (prior > 0.0 || query_.quantity != Quantity::log_posterior);
    *score = prior > 0.0 ? *score + static_cast<T>(std::log(prior)) : ruled_out;
    if (!is_sound) return false;
  }
  return true;
}

// Deferred rows keep a valid index, so that what follows needs no care for them.
template <class T>
void TileScorer<T>::defer_unsettled(bool all_won, std::optional<T> lowest_trusted) {
  if (all_won && !lowest_trusted) return;
  for (size_t row = 0; row < rows_; ++row) {
    if (winners_[row] == no_winner || (lowest_trusted && best_[row] < *lowest_trusted)) {
      defer(row);
      winners_[row] = 0;
    }
  }
}

template <class T>
T* TileScorer<T>::lane(Tile<T> tile, size_t row) const {
  const size_t within = row % stride();
  return tile.data + (row - within) * tile.lines + within;
}

template <class T>
Tile<T> TileScorer<T>::distances() {
  const Tile<T> values = squared_distances();
  kernels_.square_root(values.data, values.strips * stride() * values.lines);
  return values;
}

template <class T>
Tile<T> TileScorer<T>::winners_distances() {
  for (size_t row = 0; row < rows_; ++row) best_[row] = 2 * std::abs(best_[row]);
  kernels_.square_root(best_, rows_);
  return room_for_one();
}

template <class T>
Tile<T> TileScorer<T>::absolute_scores() {
  kernels_.affine(ranked_, ranking_);
  return ranked_;
}

template <class T>
Tile<T> TileScorer<T>::log_ratios(size_t first, size_t second) {
  const Tile<T> scores = absolute_scores();
  for (size_t row = 0; row < rows_; ++row) {
    const T* own = lane(scores, row);
    best_[row] = own[first * stride()] - own[second * stride()];
  }
  return room_for_one();
}

template <class T>
Tile<T> TileScorer<T>::softmax(Softmax result) {
  kernels_.softmax(ranked_, ranking_, winners_, best_, result);
  return result == Softmax::log_total ? room_for_one() : ranked_;
}

template <class T>
Tile<T> TileScorer<T>::weigh(Tile<T> odds, const Numbers& panels) {
  const Tile<T> risks{risks_, odds.strips, risk_lines(query_)};
  odds.spare_rows = odds.strips * stride() - rows_;
  if (!query_.reads_amounts()) {
    kernels_.product(odds, panels.as<T>(), false, risks, {});
    return risks;
  }
  const Weighed<T> weighed = kernels_.weigh_stakes(
      odds, source_of(*batch_->given_rows, first_, rows_), query_.costs()->amounts.for_kernel<T>(),
      panels.as<T>(), amounts_, risks);
  may_have_faint_ties_ = weighed.has_faint_pairs;
  if (weighed.are_amounts_usable) return risks;
  for (size_t row = 0; row < rows_; ++row) {
    if (std::isnan(*lane(risks, row))) defer(row);
  }
  return risks;
}

template <class T>
const T* TileScorer<T>::outlier_margins() {
  const OutlierTest<T> test = source_->outlier_test(tile_rows(), raw_);
  if (!kernels_.argmax(test.values, {-1, test.limits}, margin_winners_, margins_)) {
    for (size_t row = 0; row < rows_; ++row) {
      if (margin_winners_[row] == no_winner) defer(row);
    }
  }
  return margins_;
}

template <class T>
void TileScorer<T>::rank_actions(Tile<T> odds, const Costs& costs) {
  if (costs.is_short) {
    // The short product leaves out the winner, whose odds are 1 (model/costs.hpp).
    const auto winner = [&](size_t row) { return static_cast<size_t>(winners_[row]); };
    for (size_t row = 0; row < rows_; ++row) lane(odds, row)[winner(row) * stride()] = 0;
    const Tile<T> others = weigh(odds, costs.short_panels);
    for (size_t row = 0; row < rows_; ++row) {
      lane(odds, row)[winner(row) * stride()] = 1;
      winners_[row] = static_cast<std::int32_t>(
          costs.best_short_action(winner(row), lane(others, row), stride()));
    }
    return;
  }
  const Tile<T> regrets = weigh(odds, costs.regret_panels);
  defer_unsettled(kernels_.argmax(regrets, {-1, costs.action_offsets.as<T>()}, winners_, best_));
  if (costs.has_shared_best && may_have_faint_ties_) defer_faint_ties(regrets, costs);
}

// A regret is faint if it is so small that underflow may have changed it. A row with two of those
// goes to the row path, which compares their logarithms.
template <class T>
void TileScorer<T>::defer_faint_ties(Tile<T> regrets, const Costs& costs) {
  const T* offsets = costs.action_offsets.as<T>();
  for (size_t row = 0; row < rows_; ++row) {
    if (-best_[row] >= least_trusted_regret<T>) continue;
    const T* own = lane(regrets, row);
    size_t faint = 0;
    for (size_t a = 0; a < regrets.lines; ++a) {
      faint += own[a * stride()] - offsets[a] < least_trusted_regret<T> ? 1 : 0;
    }
    if (faint > 1) defer(row);
  }
}

template <class T>
void TileScorer<T>::store(Tile<T> values) {
  const RealSink& reals = batch_->reals;
  const size_t start = first_ * values.lines;
  if (reals.single == std::is_same_v<T, float>) {
    kernels_.store(values, rows_, static_cast<T*>(reals.data) + start);
  } else if constexpr (std::is_same_v<T, double>) {
    kernels_.store(values, rows_, row_major_);
    write_reals(reals, start, row_major_, rows_ * values.lines);
  }
}

template <class T>
void TileScorer<T>::store_winners() {
  write_indices(batch_->indices, first_, winners_, rows_);
}

template class TileScorer<float>;
template class TileScorer<double>;

}  // namespace fastbayes::detail
