// Builds ranks, curves and flags, and tests whether a curve or a flag is worth keeping. A *curve*
// is a polyline through a few *bends*, whose values are their evidence (level_evidence.hpp). A row
// counts in the two bends beside it, and more in the nearer one.
#include "training/number_maps.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "support/parallel.hpp"
#include "training/knots.hpp"
#include "training/level_evidence.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// A curve bends at the knots nearest to so many normal scores, evenly spaced within this reach.
constexpr size_t curve_bends = 8;
constexpr double curve_reach = 2.3;
// A curve is kept if its score statistic passes its degrees of freedom by this much.
constexpr double least_curve_statistic = 20.0;
// A flag is kept if its G statistic passes its degrees of freedom by so many deviations.
constexpr double least_flag_deviations = 4.0;
// If the ranks explain all but this share of a curve's variance, the rest is taken for rounding.
constexpr double least_bent_share = 1e-9;

// Returns, for each row, the polyline through these values at the row's cell, or NaN for a gap.
std::vector<double> at_each_row(const ColumnRows& column, const std::vector<double>& knots,
                                const std::vector<double>& values) {
  std::vector<double> found(column.cells.size());
  kernels().encoding.interpolate(polyline_through(knots, values), column.cells.data(), found.size(),
                                 found.data());
  for (size_t i = 0; i < found.size(); ++i) {
    if (std::isnan(column.cells[i])) found[i] = column.cells[i];
  }
  return found;
}

MeanAndVariance over_rows(const ColumnRows& column, const std::vector<double>& values) {
  // Every step on a long column comes by here, so a cancellation is answered between steps.
  checkpoint();
  return mean_and_variance(values, [&](size_t i) { return column.rows[i].weight; });
}

// Gives a gap the feature's mean, and scales the feature to a variance of 1.
void standardise(LearnedFeature& feature, const MeanAndVariance& moments) {
  feature.map.for_gap = moments.mean;
  for (FeatureMap& map : feature.without_fold) map.for_gap = moments.mean;
  divide_feature(feature, std::sqrt(moments.variance));
}

// Returns each knot's position among the bends, where 1.5 is halfway, in scores, from the second
// bend to the third.
std::vector<double> positions_among_bends(const std::vector<double>& scores) {
  std::vector<double> bends;
  for (size_t i = 0; i < curve_bends; ++i) {
    const double wanted = curve_reach * (2.0 * static_cast<double>(i) / (curve_bends - 1) - 1.0);
    const double nearest = *std::min_element(scores.begin(), scores.end(), [&](double a, double b) {
      return std::abs(a - wanted) < std::abs(b - wanted);
    });
    if (bends.empty() || nearest > bends.back()) bends.push_back(nearest);
  }
  std::vector<double> counting(bends.size());
  std::iota(counting.begin(), counting.end(), 0.0);
  std::vector<double> positions(scores.size());
  kernels().encoding.interpolate(polyline_through(bends, counting), scores.data(), scores.size(),
                                 positions.data());
  return positions;
}

// Returns the bend below a position, and how far the position is on the way to the next.
std::pair<size_t, double> between_bends(double position, size_t bends) {
  const size_t below = std::min(static_cast<size_t>(position), bends - 2);
  return {below, std::min(position - static_cast<double>(below), 1.0)};
}

double at_position(const std::vector<double>& at_bends, double position) {
  const auto [below, part] = between_bends(position, at_bends.size());
  return (1.0 - part) * at_bends[below] + part * at_bends[below + 1];
}

// Returns the rows' weight times the share of the curve's variance that lies between the classes,
// once the ranks are regressed out. If the curve tells no more than the ranks do, that is about
// chi-square with K - 1 degrees of freedom.
double curve_statistic(const ColumnRows& column, const std::vector<double>& ranks,
                       const std::vector<double>& curve) {
  const MeanAndVariance of_ranks = over_rows(column, ranks);
  const MeanAndVariance of_curve = over_rows(column, curve);
  std::vector<double> products(ranks.size());
  for (size_t i = 0; i < ranks.size(); ++i)
    products[i] = (ranks[i] - of_ranks.mean) * (curve[i] - of_curve.mean);
  const double covariance = over_rows(column, products).mean;
  const double slope = covariance / of_ranks.variance;
  std::vector<double> sums(column.shares.size(), 0.0);
  std::vector<double> weights(sums.size(), 0.0);
  for (size_t i = 0; i < ranks.size(); ++i) {
    if (std::isnan(ranks[i])) continue;
    const WeightedRow& row = column.rows[i];
    sums[row.class_index] +=
        row.weight * (curve[i] - of_curve.mean - slope * (ranks[i] - of_ranks.mean));
    weights[row.class_index] += row.weight;
  }
  double between = 0.0;
  for (size_t k = 0; k < sums.size(); ++k)
    between += weights[k] > 0.0 ? sums[k] / weights[k] * sums[k] : 0.0;
  const double variance = of_curve.variance - slope * covariance;
  return variance > least_bent_share * of_curve.variance ? between / variance : 0.0;
}

std::optional<LearnedFeature> learn_curve(const ColumnRows& column, const RankKnots& knots,
                                          const std::vector<double>& ranks) {
  const std::vector<double> of_knots = positions_among_bends(knots.scores);
  const auto bends = static_cast<size_t>(of_knots.back()) + 1;
  if (bends < 3) return std::nullopt;
  const std::vector<double> positions = at_each_row(column, knots.values, of_knots);
  LevelEvidence evidence(bends, column.shares);
  for (size_t i = 0; i < positions.size(); ++i) {
    if (std::isnan(positions[i])) continue;
    const auto [below, part] = between_bends(positions[i], bends);
    evidence.add(below, column.rows[i], 1.0 - part);
    evidence.add(below + 1, column.rows[i], part);
  }
  const LevelValues values = evidence.leading(1).front();
  // The test reads each row's curve from the other folds, so that noise cannot pass it.
  std::vector<double> curve = positions;
  for (size_t i = 0; i < curve.size(); ++i) {
    if (!std::isnan(curve[i]))
      curve[i] = at_position(values.without_fold[column.rows[i].fold], curve[i]);
  }
  const auto freedom = static_cast<double>(column.shares.size() - 1);
  if (!(curve_statistic(column, ranks, curve) > least_curve_statistic + freedom))
    return std::nullopt;

  const auto map_of = [&](const std::vector<double>& at_bends) {
    FeatureMap map{FeatureMap::Role::curve};
    for (const double position : of_knots) map.values.push_back(at_position(at_bends, position));
    return map;
  };
  LearnedFeature feature{" (curve)", map_of(values.whole)};
  for (const std::vector<double>& outside : values.without_fold)
    feature.without_fold.push_back(map_of(outside));
  standardise(feature, over_rows(column, curve));
  return feature;
}

}  // namespace

std::optional<LearnedFeature> learn_gap_flag(const ColumnRows& column) {
  const size_t classes = column.shares.size();
  std::vector<double> present(classes, 0.0);
  std::vector<double> absent(classes, 0.0);
  for (size_t i = 0; i < column.cells.size(); ++i) {
    const WeightedRow& row = column.rows[i];
    (std::isnan(column.cells[i]) ? absent : present)[row.class_index] += row.weight;
  }
  const auto total_of = [](const std::vector<double>& weights) {
    return std::accumulate(weights.begin(), weights.end(), 0.0);
  };
  double statistic = 0.0;
  for (const std::vector<double>* weights : {&present, &absent}) {
    const double total = total_of(*weights);
    for (size_t k = 0; k < classes; ++k) {
      const double weight = (*weights)[k];
      if (weight > 0.0) statistic += 2.0 * weight * std::log(weight / (total * column.shares[k]));
    }
  }
  const auto freedom = static_cast<double>(classes - 1);
  const double share = total_of(absent) / (total_of(absent) + total_of(present));
  if (classes < 2 || !(share > 0.0 && share < 1.0) ||
      statistic < freedom + least_flag_deviations * std::sqrt(2.0 * freedom)) {
    return std::nullopt;
  }
  LearnedFeature flag{" (gap)", {FeatureMap::Role::gap_flag, {}, 1.0}};
  divide_feature(flag, std::sqrt(share * (1.0 - share)));
  return flag;
}

LearnedColumn learn_numbers(const ColumnRows& column, Encoding encoding) {
  LearnedColumn learned;
  if (encoding == Encoding::linear) {
    learned.features.push_back(
        {"", {FeatureMap::Role::number, {}, over_rows(column, column.cells).mean}});
  } else {
    const RankKnots knots = find_knots(column);
    learned.map = {{}, knots.values, knots.slope_below, knots.slope_above};
    const std::vector<double> ranks = at_each_row(column, knots.values, knots.scores);
    learned.features.push_back({"", {FeatureMap::Role::rank, knots.scores}});
    standardise(learned.features.back(), over_rows(column, ranks));
    if (encoding == Encoding::curves) {
      if (auto curve = learn_curve(column, knots, ranks)) learned.features.push_back(*curve);
    }
  }
  return learned;
}

}  // namespace fastbayes::detail
