// The rows from which the map of one column is learned, and the features that are learned from
// them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "model/encoder.hpp"

namespace fastbayes::detail {

// A feature that was learned from the labels would flatter the rows that it was learned from. So
// the rows are dealt into this many folds, and each takes its values from the others.
constexpr std::size_t encoding_folds = 5;

// A feature with no more deviation than this counts as constant, and is not scaled.
constexpr double least_feature_deviation = 1e-100;

// A training row that has weight.
struct WeightedRow {
  // This is the row's place in the table.
  std::size_t number;
  double weight;
  // This part of the weight is in the row's own fold. The rest is spread over all folds.
  double held_weight;
  std::uint32_t class_index;
  std::uint32_t fold;
};

// One column of the training rows.
struct ColumnRows {
  const std::vector<WeightedRow>& rows;
  // These are the classes' shares of the weight.
  const std::vector<double>& shares;
  // There is a cell for each of the rows, with NaN for a gap.
  std::vector<double> cells;
};

struct LearnedFeature {
  // The feature's name is the column's, followed by this suffix.
  std::string suffix;
  FeatureMap map;
  // Each fold has the map that was learned without it. This is empty for a feature whose values do
  // not come from the labels.
  std::vector<FeatureMap> without_fold = {};
};

struct LearnedColumn {
  // The map holds the levels or knots. Its own list of features stays empty, since those differ
  // from fold to fold.
  ColumnMap map;
  std::vector<LearnedFeature> features;
};

// Divides all the feature's values by a standard deviation, unless that is as good as 0.
inline void divide_feature(LearnedFeature& feature, double deviation) {
  if (!(deviation > least_feature_deviation)) return;
  const auto divide = [deviation](FeatureMap& map) {
    for (double& value : map.values) value /= deviation;
    map.for_gap /= deviation;
  };
  divide(feature.map);
  for (FeatureMap& map : feature.without_fold) divide(map);
}

struct MeanAndVariance {
  double mean = 0.0;
  double variance = 0.0;
};

// Returns the moments of the values, of which value i counts weight_of(i) times unless it is NaN.
// Both moments are 0 if no value counts.
template <class WeightOf>
MeanAndVariance mean_and_variance(const std::vector<double>& values, WeightOf weight_of) {
  double total = 0.0;
  for (std::size_t i = 0; i < values.size(); ++i)
    total += std::isnan(values[i]) ? 0.0 : weight_of(i);
  MeanAndVariance found;
  if (total == 0.0) return found;
  // Measuring from one of the values gives a constant column exactly its own value as the mean.
  const double origin =
      *std::find_if(values.begin(), values.end(), [](double value) { return !std::isnan(value); });
  const double unit = 1.0 / total;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!std::isnan(values[i])) found.mean += weight_of(i) * unit * (values[i] - origin);
  }
  found.mean += origin;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double offset = values[i] - found.mean;
    if (!std::isnan(offset)) found.variance += weight_of(i) * unit * offset * offset;
  }
  return found;
}

}  // namespace fastbayes::detail
