// A category gets one-hot features if no more of its levels have rows than there are classes. A gap
// counts as a level. Any other gets the evidence of its levels (level_evidence.hpp), which takes
// fewer features.
#include "training/category_maps.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "support/text.hpp"
#include "training/level_evidence.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// Makes a map from a value for each level, followed by one for gaps.
FeatureMap level_map(FeatureMap::Role role, std::vector<double> values) {
  const double for_gap = values.back();
  values.pop_back();
  return {role, std::move(values), for_gap};
}

double deviation_over_levels(const std::vector<double>& values,
                             const std::vector<double>& weights) {
  return std::sqrt(mean_and_variance(values, [&](size_t l) { return weights[l]; }).variance);
}

// The commonest level gets no feature, which the others would make redundant. The features are
// centred, so that the zeros of an unseen level are not that level's.
std::vector<LearnedFeature> one_hot_features(const std::vector<Label>& levels,
                                             const std::vector<double>& weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  const auto commonest =
      static_cast<size_t>(std::max_element(weights.begin(), weights.end()) - weights.begin());
  std::vector<LearnedFeature> features;
  for (size_t own = 0; own < weights.size(); ++own) {
    if (own == commonest || weights[own] == 0.0) continue;
    std::vector<double> values(weights.size(), 0.0);
    for (size_t l = 0; l < values.size(); ++l) {
      if (weights[l] > 0.0) values[l] = (l == own ? 1.0 : 0.0) - weights[own] / total;
    }
    features.push_back({own < levels.size() ? "=" + levels[own].to_string() : " (gap)",
                        level_map(FeatureMap::Role::one_hot, values)});
    divide_feature(features.back(), deviation_over_levels(values, weights));
  }
  // Every column has a feature, by which a rule sees that it is missing.
  if (features.empty())
    features.push_back({"", {FeatureMap::Role::one_hot, std::vector<double>(levels.size())}});
  return features;
}

// The features are all divided by their joint deviation, so a direction with little evidence stays
// small.
std::vector<LearnedFeature> evidence_features(const LevelEvidence& evidence, size_t count,
                                              const std::vector<double>& weights) {
  std::vector<LearnedFeature> features;
  double variance = 0.0;
  for (const LevelValues& values : evidence.leading(count)) {
    LearnedFeature feature{count == 1 ? "" : text(" (", features.size() + 1, ")"),
                           level_map(FeatureMap::Role::evidence, values.whole)};
    for (const std::vector<double>& outside : values.without_fold)
      feature.without_fold.push_back(level_map(FeatureMap::Role::evidence, outside));
    features.push_back(std::move(feature));
    variance += std::pow(deviation_over_levels(values.whole, weights), 2);
  }
  for (LearnedFeature& feature : features) divide_feature(feature, std::sqrt(variance));
  return features;
}

}  // namespace

size_t most_category_features(size_t levels, size_t classes) {
  return std::min(levels, std::max<size_t>(classes, 2) - 1);
}

std::int32_t place_of_cell(const LevelIndex& index, size_t levels, double cell) {
  return std::isnan(cell) ? static_cast<std::int32_t>(levels) : index.place_of(cell);
}

LearnedColumn learn_category(const ColumnRows& column, const std::vector<Label>& levels) {
  const auto for_each_seen = [&](auto visit) {
    for (size_t i = 0; i < column.rows.size(); ++i) {
      if (column.cells[i] >= 0.0) visit(static_cast<size_t>(column.cells[i]), column.rows[i]);
    }
  };
  std::vector<double> weights(levels.size() + 1, 0.0);
  for_each_seen([&](size_t level, const WeightedRow& row) { weights[level] += row.weight; });
  const size_t classes = column.shares.size();
  const auto seen = std::count_if(weights.begin(), weights.end(), [](double w) { return w > 0.0; });
  if (static_cast<size_t>(seen) <= std::max<size_t>(classes, 2))
    return {{levels}, one_hot_features(levels, weights)};
  LevelEvidence evidence(weights.size(), column.shares);
  for_each_seen([&](size_t level, const WeightedRow& row) { evidence.add(level, row); });
  return {{levels},
          evidence_features(evidence, most_category_features(levels.size(), classes), weights)};
}

}  // namespace fastbayes::detail
