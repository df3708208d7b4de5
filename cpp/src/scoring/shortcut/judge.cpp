// The constructor carries the bound on a Gaussian's score through to the classes, regrets and
// outlier limits. decide() then takes the dense path's steps in float32, and doubts every close
// call.
#include "scoring/shortcut/judge.hpp"

#include <algorithm>
#include <cmath>

#include "model/rounding.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// The odds of a class whose score is further behind the best than this are bounded only through
// tail_. A greater value would shrink the tail, but loosen the bound on the other classes' odds.
constexpr double far_behind = 30.0;
// A bound that is carried through a step is raised by a tenth, for the terms of second order.
constexpr double carrying_allowance = 1.1;

double largest_finite(const float* values, size_t count) {
  double largest = 0.0;
  for (size_t i = 0; i < count; ++i) {
    if (std::isfinite(values[i])) largest = std::max<double>(largest, std::abs(values[i]));
  }
  return largest;
}

}  // namespace

Judge::Judge(const Query& query, Method method, ErrorBound bound, double constant, size_t tile_rows)
    : query_(query),
      plan_(query, method),
      kernels_(kernels()),
      bound_(bound),
      offsets_(plan_.scores.offsets, plan_.scores.offsets + query.gaussians()),
      class_scores_(plan_.class_offsets != nullptr ? tile_rows * query.classes() : 0),
      amounts_(tile_rows * query.amounts()),
      regrets_(query.weighs_losses() ? tile_rows * query.costs()->actions : 0),
      best_(tile_rows),
      least_(tile_rows),
      margins_(tile_rows),
      indices_(tile_rows) {
  double absolute = bound.absolute;
  double per_norm = bound.per_norm;
  // Under squared distances, an offset is no larger than its score, so the relative bound covers
  // its rounding. In the linear and quadratic forms it may cancel against the raw score.
  if (method == Method::linear || bound.per_norm > 0)
    absolute += 4 * narrow_roundoff * largest_finite(offsets_.data(), offsets_.size());
  offsets_.back() += static_cast<float>(-0.5 * constant);
  if (plan_.class_offsets != nullptr) {
    // A log-sum-exp may be smaller in size than the scores that it sums, by up to this much.
    const double spread = 2.0 * std::log(static_cast<double>(query.gaussians())) + 1.0;
    absolute = carrying_allowance *
               (plan_.tempering * (absolute + bound.relative * spread) +
                bound.relative * largest_finite(plan_.class_offsets, query.classes()));
    per_norm *= carrying_allowance * plan_.tempering;
  }
  const double relative =
      (plan_.class_offsets != nullptr ? carrying_allowance : 1.0) * bound.relative;
  if (query.weighs_losses()) {
    const auto stakes = static_cast<double>(query.costs()->stakes);
    absolute += relative * far_behind + 2.0 * (stakes + 2.0 * far_behind) * narrow_roundoff;
    tail_ =
        static_cast<float>(8.0 * stakes * std::exp(-far_behind) * query.costs()->greatest_regret);
  }
  class_bound_ = {static_cast<float>(relative), static_cast<float>(absolute),
                  static_cast<float>(per_norm)};
  if (query.finds_outliers()) {
    const double limit =
        largest_finite(query.policy->outlier_limits.as<float>(), query.gaussians());
    outlier_tolerance_ =
        static_cast<float>(carrying_allowance * (bound.relative * limit + 2.0 * bound.absolute));
  }
}

ErrorBound Judge::abandoning_bound() const {
  // The kernel abandons a class that trails by a little over twice the bound.
  const double lead = query_.weighs_losses() ? 0.5 * far_behind : 0.0;
  return {bound_.relative, bound_.absolute + static_cast<float>(lead), 0.0F};
}

void Judge::choose_actions(const Source& rows, Tile<float> ranked, Affine<float> ranking,
                           const float* norms, std::int32_t* decisions) {
  const TileKernels<float>& tile = kernels_.tile32;
  const Costs& costs = *query_.costs();
  const float* offsets = costs.action_offsets.as<float>();
  const Tile<float> regrets{regrets_.data(), ranked.strips, costs.actions};
  tile.softmax(ranked, ranking, decisions, best_.data(), Softmax::odds);
  const float* panels = costs.regret_panels.as<float>();
  float tail = tail_;
  if (costs.has_amounts()) {
    const Weighed<float> weighed = tile.weigh_stakes(
        ranked, rows, costs.amounts.for_kernel<float>(), panels, amounts_.data(), regrets);
    tail *= std::max(weighed.greatest_amount, 1.0F);
  } else {
    tile.product(ranked, panels, false, regrets, {});
  }
  tile.argmax(regrets, {-1, offsets}, indices_.data(), least_.data());
  for (size_t i = 0; i < ranked.strips * tile.strip_rows; ++i)
    decisions[i] = decisions[i] == no_winner ? no_winner : indices_[i];
  kernels_.screen.mark_doubtful_actions(regrets, offsets, class_bound_, tail, norms, best_.data(),
                                        least_.data(), decisions);
}

void Judge::decide(const Source& rows, Tile<float> raw, const float* norms, bool is_partial,
                   std::int32_t* decisions) {
  const TileKernels<float>& tile = kernels_.tile32;
  if (query_.finds_outliers() && !is_partial)
    tile.argmax(raw, {-1, query_.policy->outlier_limits.as<float>()}, indices_.data(),
                margins_.data());
  Tile<float> ranked = raw;
  Affine<float> ranking = scores();
  if (plan_.class_offsets != nullptr) {
    ranked = {class_scores_.data(), raw.strips, query_.classes()};
    tile.sum_groups(raw, ranking, query_.model->groups(), plan_.tempering, ranked.data);
    ranking = {1, plan_.class_offsets};
  }
  const size_t lanes = raw.strips * tile.strip_rows;
  if (!tile.argmax(ranked, ranking, decisions, best_.data())) {
    // A margin of 0 keeps a row without a winner in doubt, where it might else pass for an outlier.
    for (size_t i = 0; i < lanes; ++i) margins_[i] = decisions[i] == no_winner ? 0.0F : margins_[i];
  }
  if (query_.finds_outliers() && is_partial) {
    // Only the winner's distance is sure to be complete. It can show that a row is no outlier, but
    // never that it is one.
    const float* limits = query_.policy->outlier_limits.as<float>();
    for (size_t i = 0; i < lanes; ++i) {
      const auto k = static_cast<size_t>(std::max(decisions[i], 0));
      margins_[i] = std::max(limits[k] - raw.data[k * lanes + i], 0.0F);
    }
  }
  if (query_.weighs_losses()) {
    choose_actions(rows, ranked, ranking, norms, decisions);
  } else {
    kernels_.screen.mark_doubtful(ranked, ranking, class_bound_, norms, best_.data(), decisions);
  }
  if (!query_.finds_outliers()) return;
  const std::int32_t outlier = query_.policy->outlier_index();
  const float tolerance = outlier_tolerance_;
  for (size_t i = 0; i < lanes; ++i) {
    const std::int32_t outlier_or_doubtful = margins_[i] < -tolerance ? outlier : no_winner;
    decisions[i] = margins_[i] > tolerance ? decisions[i] : outlier_or_doubtful;
  }
}

}  // namespace fastbayes::detail
