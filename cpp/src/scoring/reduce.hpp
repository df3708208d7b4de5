// Each quantity is written once here, in steps that work on the scores of a tile or of a row.
//
// `Scores` is TileScorer or RowScorer, and tile_scorer.hpp describes the steps. They work in place
// and return a Tile, which for a row has a stride of 1. If the quantity ranks, winners() is filled
// in before reduce() is called.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>

#include "kernels/table.hpp"
#include "scoring/query.hpp"
#include "scoring/row_inputs.hpp"
#include "support/rows.hpp"

namespace fastbayes::detail {

// Takes a value for each component, and returns for each class the value of its nearest component.
// `is_nearer` compares two values.
template <class Scores, class Values, class IsNearer>
Values of_nearest_components(const Query& query, Scores& scores, Values values,
                             IsNearer is_nearer) {
  if (!query.model->mixture) return values;
  const Groups groups = query.model->groups();
  const Values nearest = scores.room_for_classes();
  const std::size_t stride = scores.stride();
  for (std::size_t row = 0; row < scores.rows(); ++row) {
    const auto* from = scores.lane(values, row);
    auto* to = scores.lane(nearest, row);
    for (std::size_t k = 0; k < groups.count; ++k, to += stride) {
      *to = from[groups.members[groups.starts[k]] * stride];
      for (std::size_t i = groups.starts[k] + 1; i < groups.starts[k + 1]; ++i) {
        *to = std::min(*to, from[groups.members[i] * stride], is_nearer);
      }
    }
  }
  return nearest;
}

template <class Scores>
void reduce_to_nearest(const Query& query, Scores& scores) {
  scores.store(scores.winners_distances());
  if (query.model->mixture) {
    for (std::size_t row = 0; row < scores.rows(); ++row) {
      std::int32_t& winner = scores.winners()[row];
      winner = static_cast<std::int32_t>(query.model->class_of(static_cast<std::size_t>(winner)));
    }
  }
  scores.store_winners();
}

template <class Scores>
void reduce_to_p_values(const Query& query, Scores& scores) {
  const auto values = scores.squared_distances();
  const std::vector<DistanceLaw>& laws = query.model->components->laws().of_component;
  const std::size_t stride = scores.stride();
  // The laws work in float64, so each line of a strip is copied out and back.
  std::array<double, widest_strip_rows> line{};
  for (std::size_t first = 0; first < scores.rows(); first += stride) {
    auto* value = scores.lane(values, first);
    for (const DistanceLaw& law : laws) {
      std::copy_n(value, stride, line.begin());
      law.to_tails(line.data(), stride);
      value = std::copy_n(line.begin(), stride, value);
    }
  }
  scores.store(of_nearest_components(query, scores, values, std::greater<>()));
}

// Copies one row's values to the start of the scratch, in float64. The rest of the scratch is free.
template <class Scores, class Values>
double* copy_of_row(Scores& scores, Values values, std::size_t row) {
  const auto* lane = scores.lane(values, row);
  double* copy = scores.scratch();
  for (std::size_t k = 0; k < values.lines; ++k) copy[k] = lane[k * scores.stride()];
  return copy;
}

// The best classes so far are kept in a heap, with the worst of them on top. Ties go to the first.
template <class Scores>
void reduce_to_top(const Query& query, Scores& scores) {
  const auto logs = scores.softmax(Softmax::log_posteriors);
  const std::size_t stride = scores.stride();
  // Indices are exact as doubles, and so need no room of another type.
  double* const heap = scores.scratch();
  double* const end = heap + query.asked;
  for (std::size_t row = 0; row < scores.rows(); ++row) {
    const auto* own = scores.lane(logs, row);
    const auto value_of = [&](double k) { return own[static_cast<std::size_t>(k) * stride]; };
    // A row that will be redone may have NaN. That upsets the order of a heap, but does no other
    // harm.
    const auto is_better = [&](double a, double b) {
      return value_of(a) > value_of(b) || (value_of(a) == value_of(b) && a < b);
    };
    std::iota(heap, end, 0.0);
    std::make_heap(heap, end, is_better);
    auto worst = value_of(*heap);
    for (std::size_t k = query.asked; k < logs.lines; ++k) {
      if (!(own[k * stride] > worst)) continue;
      std::pop_heap(heap, end, is_better);
      end[-1] = static_cast<double>(k);
      std::push_heap(heap, end, is_better);
      worst = value_of(*heap);
    }
    std::sort_heap(heap, end, is_better);
    for (std::size_t place = 0; place < query.asked; ++place) {
      const std::size_t at = (scores.first_row() + row) * query.asked + place;
      const auto index = static_cast<std::int32_t>(heap[place]);
      const double posterior = std::exp(static_cast<double>(value_of(heap[place])));
      write_indices(scores.batch().indices, at, &index, 1);
      write_reals(scores.batch().reals, at, &posterior, 1);
    }
  }
}

template <class Scores>
void reduce_to_risks(const Query& query, Scores& scores) {
  const auto posteriors = scores.softmax(Softmax::posteriors);
  if (const std::optional<CostsView>& costs = scores.batch().inputs->costs) {
    for (std::size_t row = 0; row < scores.rows(); ++row) {
      double* own = copy_of_row(scores, posteriors, row);
      double* risks = own + 2 * posteriors.lines;
      const std::size_t at = scores.first_row() + row;
      if (!weigh_costs(*costs, at, own, risks, own + posteriors.lines)) scores.defer(row);
      write_reals(scores.batch().reals, at * costs->actions, risks, costs->actions);
    }
    return;
  }
  if (query.costs() != nullptr)
    return scores.store(scores.weigh(posteriors, query.costs()->cost_panels));
  // The winner's chance of error is the sum of the others' posteriors, since 1 - posterior would
  // round a small risk to zero.
  const std::size_t stride = scores.stride();
  for (std::size_t row = 0; row < scores.rows(); ++row) {
    auto* own = scores.lane(posteriors, row);
    const auto winner = static_cast<std::size_t>(scores.winners()[row]);
    typename Scores::Real others = 0;
    for (std::size_t k = 0; k < posteriors.lines; ++k) {
      if (k != winner) others += own[k * stride];
      own[k * stride] = 1 - own[k * stride];
    }
    own[winner * stride] = others;
  }
  scores.store(posteriors);
}

// Replaces each row's winning class by its action. Returns the classes' odds, if they are wanted.
template <class Scores>
auto choose_actions(const Query& query, Scores& scores, bool wants_odds) {
  const auto* margins = query.finds_outliers() ? scores.outlier_margins() : nullptr;
  // Risks are compared unnormalised: their common factor changes no ranking.
  const auto odds = wants_odds ? scores.softmax(Softmax::odds) : Tile<typename Scores::Real>{};
  if (query.row_costs) {
    for (std::size_t row = 0; row < scores.rows(); ++row) {
      double* own = copy_of_row(scores, odds, row);
      const auto best = clear_best_action(*scores.batch().inputs->costs, query.surcharges(),
                                          scores.first_row() + row, own, own + odds.lines);
      scores.winners()[row] = static_cast<std::int32_t>(best ? *best : scores.settle_action(row));
    }
  } else if (query.weighs_losses()) {
    scores.rank_actions(odds, *query.costs());
  }
  if (margins == nullptr) return odds;
  for (std::size_t row = 0; row < scores.rows(); ++row) {
    if (margins[row] < 0) scores.winners()[row] = query.policy->outlier_index();
  }
  return odds;
}

template <class Scores>
void reduce_to_least_risks(const Query& query, Scores& scores) {
  const auto odds = choose_actions(query, scores, true);
  scores.store_winners();
  const auto risks = scores.room_for_one();
  for (std::size_t row = 0; row < scores.rows(); ++row) {
    const auto action = static_cast<std::size_t>(scores.winners()[row]);
    risks.data[row] = std::numeric_limits<typename Scores::Real>::quiet_NaN();
    // An outlier's action has no costs, so its risk stays NaN.
    if (action >= query.policy->costed_actions) continue;
    double* own_costs = query.row_costs || query.reads_amounts() ? scores.scratch() : nullptr;
    if (own_costs != nullptr)
      read_own_costs(query, scores.batch(), scores.first_row() + row, action, own_costs);
    const auto cost_in = [&](std::size_t k) -> double {
      if (own_costs != nullptr) return own_costs[k];
      if (query.costs() != nullptr) return query.costs()->cost(action, k);
      return k != action ? 1.0 : 0.0;
    };
    const auto* lane = scores.lane(odds, row);
    double sum = 0.0;
    double total = 0.0;
    for (std::size_t k = 0; k < odds.lines; ++k) {
      const double cost = cost_in(k);
      sum += lane[k * scores.stride()] * cost;
      total += lane[k * scores.stride()];
    }
    risks.data[row] = static_cast<typename Scores::Real>(sum / total);
  }
  scores.store(risks);
}

template <class Scores>
void reduce(const Query& query, Scores& scores) {
  switch (query.quantity) {
    case Quantity::squared_distance:
      return scores.store(
          of_nearest_components(query, scores, scores.squared_distances(), std::less<>()));
    case Quantity::distance:
      return scores.store(of_nearest_components(query, scores, scores.distances(), std::less<>()));
    case Quantity::p_value: return reduce_to_p_values(query, scores);
    case Quantity::nearest: return reduce_to_nearest(query, scores);
    case Quantity::log_density:
    case Quantity::discriminant: return scores.store(scores.absolute_scores());
    case Quantity::log_ratio: return scores.store(scores.log_ratios(query.first, query.second));
    case Quantity::log_evidence: return scores.store(scores.softmax(Softmax::log_total));
    case Quantity::posterior: return scores.store(scores.softmax(Softmax::posteriors));
    case Quantity::log_posterior: return scores.store(scores.softmax(Softmax::log_posteriors));
    case Quantity::risk: return reduce_to_risks(query, scores);
    case Quantity::decision:
      choose_actions(query, scores, query.weighs_losses());
      return scores.store_winners();
    case Quantity::least_risk: return reduce_to_least_risks(query, scores);
    case Quantity::top: return reduce_to_top(query, scores);
    case Quantity::projection: return scores.store(scores.projections());
  }
}

}  // namespace fastbayes::detail
