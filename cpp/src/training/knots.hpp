// Picks the knots of a column of numbers, between which the map from a value to its rank is linear.
// A rank is given as a *normal score*: the z below which a standard normal variable has the same
// share of its weight.
#pragma once

#include <vector>

#include "training/column_rows.hpp"

namespace fastbayes::detail {

struct RankKnots {
  // The knots are up to `most_knots` training values, from the least to the greatest, about evenly
  // spaced in normal scores.
  std::vector<double> values;
  // Each knot has the normal score of its mid-rank, which counts half the weight at the knot
  // itself.
  std::vector<double> scores;
  // Each slope is one over the scale of a tail, which is half the span of that tail's outermost
  // distinct values.
  double slope_below = 0.0;
  double slope_above = 0.0;
};

// Takes time in proportion to the rows. A column that is constant, or has only gaps, gets one knot.
RankKnots find_knots(const ColumnRows& column);

}  // namespace fastbayes::detail
