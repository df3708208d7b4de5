// Each quantity, once, from the scores of a tile or of a row.
//
// `Scores` is TileScorer or RowScorer. Its steps work in place and return a Tile, which for a row
// has a stride of 1. A quantity that ranks finds winners() filled in.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "kernels/table.hpp"
#include "scoring/query.hpp"

namespace fastbayes::detail {

// From a value for each component to that of each class's nearest, as `is_nearer` has it.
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
  for (std::size_t row = 0; query.model->mixture && row < scores.rows(); ++row) {
    std::int32_t& winner = scores.winners()[row];
    winner = static_cast<std::int32_t>(query.model->class_of(static_cast<std::size_t>(winner)));
  }
  scores.store_winners();
}

template <class Scores>
void reduce_to_p_values(const Query& query, Scores& scores) {
  const auto values = scores.squared_distances();
  const std::vector<DistanceLaw>& laws = query.model->components->laws().of_component;
  for (std::size_t row = 0; row < scores.rows(); ++row) {
    auto* value = scores.lane(values, row);
    for (const DistanceLaw& law : laws) {
      *value = static_cast<typename Scores::Real>(law.tail(*value));
      value += scores.stride();
    }
  }
  scores.store(of_nearest_components(query, scores, values, std::greater<>()));
}

template <class Scores>
void reduce_to_risks(const Query& query, Scores& scores) {
  const auto posteriors = scores.softmax(Softmax::posteriors);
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

template <class Scores>
void reduce_to_decisions(const Query& query, Scores& scores) {
  const auto* margins = query.finds_outliers() ? scores.outlier_margins() : nullptr;
  if (query.weighs_losses()) scores.rank_actions(*query.costs());
  for (std::size_t row = 0; margins != nullptr && row < scores.rows(); ++row) {
    if (margins[row] < 0) scores.winners()[row] = query.policy->outlier_index();
  }
  scores.store_winners();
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
    case Quantity::log_ratio: return scores.store(scores.score_gaps(query.first, query.second));
    case Quantity::log_evidence: return scores.store(scores.softmax(Softmax::log_total));
    case Quantity::posterior: return scores.store(scores.softmax(Softmax::posteriors));
    case Quantity::log_posterior: return scores.store(scores.softmax(Softmax::log_posteriors));
    case Quantity::risk: return reduce_to_risks(query, scores);
    case Quantity::decision: return reduce_to_decisions(query, scores);
    case Quantity::projection: return scores.store(scores.projections());
  }
}

}  // namespace fastbayes::detail
