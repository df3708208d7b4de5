#include "scoring/tile_scorer.hpp"

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "scoring/reduce.hpp"
#include "scoring/work.hpp"
#include "support/parallel.hpp"
#include "support/rows.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

size_t risk_lines(const Query& query) {
  const Costs* costs = query.costs();
  if (costs == nullptr) return 0;
  if (query.quantity == Quantity::risk) return costs->actions;
  return costs->least_error ? 0 : costs->is_short ? costs->short_lines() : costs->actions;
}

}  // namespace

template <class T>
TileShape TileScorer<T>::shape_for(const Query& query, const Plan<T>& plan, size_t rows) {
  const size_t d = query.features();
  const size_t count = query.gaussians();
  const size_t products =
      products_per_row(query, plan.method) + risk_lines(query) * query.classes();

  const size_t strip_rows = tile_kernels<T>().strip_rows;
  const size_t lines = (plan.method == Method::linear ? d : 2 * d) + count + risk_lines(query);
  const size_t strips = strips_per_tile(lines * strip_rows * sizeof(T), products * sizeof(T));

  size_t operations = 2 * products + 16 * (d + query.width()) + 8 * count;
  if (count > query.classes()) operations += 40 * count;
  operations += 60 * query.scratch_size() * (query.row_costs ? query.policy->costed_actions : 1);
  if (query.quantity == Quantity::p_value) operations += 1500 * count;
  if (plan.distance_method != plan.method)
    operations += 2 * products_per_row(query, plan.distance_method);
  return {std::min(strips * strip_rows, round_up(rows + 1, strip_rows)),
          static_cast<double>(operations)};
}

template <class T>
TileScorer<T>::TileScorer(const Query& query, const Plan<T>& plan, const Batch& like,
                          const Execution* team)
    : query_(query),
      plan_(plan),
      kernels_(tile_kernels<T>()),
      team_(team),
      tile_rows_(team != nullptr ? round_up(like.rows.rows(), kernels_.strip_rows)
                                 : shape_for(query, plan, like.rows.rows()).rows),
      ranking_(plan.class_offsets != nullptr ? Affine<T>{1, plan.class_offsets} : plan.scores) {
  const bool narrows = like.reals.single && sizeof(T) > sizeof(float);
  raw_.lines = query.gaussians();
  arena_.allocate([&](auto place) {
    place(features_, tile_rows_ * query.features());
    place(work_, tile_rows_ * query.features());
    place(raw_.data, tile_rows_ * raw_.lines);
    place(class_scores_,
          query.row_priors || (query.model != nullptr && query.model->needs_class_scores())
              ? tile_rows_ * query.classes()
              : 0);
    place(scratch_, query.scratch_size());
    place(risks_, tile_rows_ * risk_lines(query));
    place(best_, tile_rows_);
    place(row_major_, narrows ? tile_rows_ * query.width() : 0);
    place(winners_, tile_rows_);
    place(distances_, plan.distance_method != plan.method ? tile_rows_ * raw_.lines : 0);
    place(margins_, tile_rows_);
    place(margin_winners_, tile_rows_);
  });
}

template <class T>
void TileScorer<T>::score(const Batch& batch, size_t first, size_t end,
                          std::vector<size_t>& deferred) {
  batch_ = &batch;
  deferred_ = &deferred;
  fuses_ = filler_ == nullptr && suits_fusing(query_, plan_, batch.rows);
  const size_t whole_strips = tile_rows_ / stride();
  for (first_ = first; first_ < end; first_ += tile_rows_) {
    rows_ = std::min(tile_rows_, end - first_);
    raw_.strips = rows_ == tile_rows_ ? whole_strips : divide_up(rows_, stride());
    const auto earlier = static_cast<std::ptrdiff_t>(deferred.size());
    if (query_.needs().stage != Stage::features) score_tile();
    reduce(query_, *this);
    if (deferred.begin() + earlier == deferred.end()) continue;
    std::sort(deferred.begin() + earlier, deferred.end());
    deferred.erase(std::unique(deferred.begin() + earlier, deferred.end()), deferred.end());
  }
}

// Every quantity ranks here, since that is also how NaN and overflow are found.
template <class T>
void TileScorer<T>::score_tile() {
  ranked_ = raw_;
  if (fuses_ && rows_ == raw_.strips * stride()) {
    const Densities& densities = query_.densities();
    return defer_unsettled(kernels_.fused_linear(
        source_of(batch_->rows, first_, rows_), densities.centre.as<T>(),
        densities.linear_panels.as<T>(), {raw_, plan_.scores, winners_, best_}));
  }
  if constexpr (std::is_same_v<T, double>) {
    if (filler_ != nullptr) filler_->start_tile(first_, rows_);
  }
  find_raw_scores(plan_.method, raw_.data);
  if constexpr (std::is_same_v<T, double>) {
    if (filler_ != nullptr) filler_->correct(plan_.method, raw_);
  }
  if (plan_.class_offsets != nullptr) {
    ranked_ = room_for_classes();
    kernels_.sum_groups(raw_, plan_.scores, query_.model->groups(), plan_.tempering, ranked_.data);
  }
  if (query_.row_priors) add_row_priors();
  defer_unsettled(kernels_.argmax(ranked_, ranking_, winners_, best_), plan_.lowest_trusted);
}

// Minus infinity would pass for overflow, so a prior of 0 gets a score below any that is trusted.
template <class T>
void TileScorer<T>::add_row_priors() {
  constexpr T ruled_out = T(-1e30);
  for (size_t row = 0; row < rows_; ++row) {
    bool is_sound = read_priors(*batch_->inputs->priors, first_ + row, scratch_);
    T* score = lane(ranked_, row);
    for (size_t k = 0; k < ranked_.lines && is_sound; ++k, score += stride()) {
      is_sound = std::abs(*score) < T(1e20) &&
                 (scratch_[k] > 0.0 || query_.quantity != Quantity::log_posterior);
      *score = scratch_[k] > 0.0 ? *score + static_cast<T>(std::log(scratch_[k])) : ruled_out;
    }
    if (!is_sound) defer(row);
  }
}

template <class T>
Upcoming TileScorer<T>::upcoming() const {
  return upcoming_rows(batch_->rows, first_, tile_rows_);
}

template <class T>
Tile<T> TileScorer<T>::load(const T* centre) {
  const Source source = source_of(batch_->rows, first_, rows_);
  const Tile<T> x{features_, raw_.strips, source.columns};
  if (query_.marks_missing() && filler_ == nullptr) {
    const Policy& policy = *query_.policy;
    kernels_.load(source, query_.densities().zeros.template as<T>(), work_, x.data);
    kernels_.blank(x, static_cast<T>(policy.marker), static_cast<T>(policy.narrow_marker), centre);
  } else {
    kernels_.load(source, centre, work_, x.data);
  }
  return x;
}

template <class T>
void TileScorer<T>::find_linear_scores(Tile<T> x, Tile<T> out) {
  const T* panels = query_.densities().linear_panels.template as<T>();
  if (team_ == nullptr) return kernels_.product(x, panels, true, out, upcoming());
  constexpr size_t task_lines = 8 * panel_rows;
  const size_t tasks = divide_up(out.lines, task_lines);
  const auto operations = static_cast<double>(2 * tile_rows_ * x.lines * out.lines);
  run_tasks(tasks, count_workers(*team_, tasks, operations), unreported(*team_), rows_,
            [&](size_t task, size_t) {
              kernels_.product_lines(x, panels, task * task_lines,
                                     std::min(out.lines, (task + 1) * task_lines), out, {});
            });
}

template <class T>
void TileScorer<T>::find_raw_scores(Method method, T* out) {
  if (method == Method::stored) {
    std::fill_n(features_, raw_.lines, T{0});
    return kernels_.load(source_of(batch_->rows, first_, rows_), features_, work_, out);
  }
  const Densities& densities = query_.densities();
  const CovarianceType type = densities.whitening.type();
  const Tile<T> x =
      load((method == Method::differences ? densities.zeros : densities.centre).as<T>());
  if (method == Method::linear) {
    find_linear_scores(x, {out, x.strips, raw_.lines});
  } else if (method == Method::whitened) {
    (type == CovarianceType::full ? kernels_.triangular_product : kernels_.diagonal_product)(
        x, densities.coefficients.as<T>(), work_);
    kernels_.spherical_distances({work_, x.strips, x.lines}, densities.whitened_gaussians<T>(), out,
                                 upcoming());
  } else {
    if constexpr (std::is_same_v<T, double>) {
      if (filler_ != nullptr && !densities.whitening.shared())
        return filler_->distances(x, work_, out);
    }
    tile_distances(kernels_, type, x, densities.gaussians<T>(), work_, out, upcoming());
  }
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
Tile<T> TileScorer<T>::score_gaps(size_t first, size_t second) {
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
  kernels_.product(odds, panels.as<T>(), false, risks, {});
  return risks;
}

template <class T>
const T* TileScorer<T>::outlier_margins() {
  Tile<T> squared = raw_;
  if (plan_.distance_method != plan_.method)
    find_raw_scores(plan_.distance_method, squared.data = distances_);
  const T* limits = query_.policy->outlier_limits.template as<T>();
  if constexpr (std::is_same_v<T, double>) {
    if (filler_ != nullptr) {
      if (squared.data != raw_.data) filler_->correct(plan_.distance_method, squared);
      squared = filler_->beyond_limits(squared);
      limits = query_.densities().zeros.template as<T>();
    }
  }
  if (!kernels_.argmax(squared, {-1, limits}, margin_winners_, margins_)) {
    for (size_t row = 0; row < rows_; ++row) {
      if (margin_winners_[row] == no_winner) defer(row);
    }
  }
  return margins_;
}

template <class T>
void TileScorer<T>::rank_actions(Tile<T> odds, const Costs& costs) {
  if (costs.is_short) {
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
  if (costs.has_shared_best) defer_faint_ties(regrets, costs);
}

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
Tile<T> TileScorer<T>::projections() {
  const Tile<T> coordinates{raw_.data, raw_.strips, query_.asked};
  if constexpr (std::is_same_v<T, double>) {
    const FisherAxes& axes = query_.model->axes();
    kernels_.product(load(axes.centre.data()), axes.panels.data(), false, coordinates, upcoming());
    // For its check of the input alone.
    defer_unsettled(kernels_.argmax(coordinates, {1, query_.densities().zeros.template as<T>()},
                                    winners_, best_));
  }
  return coordinates;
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
