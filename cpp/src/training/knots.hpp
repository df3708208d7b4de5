// Where the ranks of a column of numbers are taken.
#pragma once

#include <vector>

#include "training/column_rows.hpp"

namespace fastbayes::detail {

struct RankKnots {
  // Up to 16 training values, from the least to the greatest, about evenly spaced in normal scores.
  std::vector<double> values;
  // The normal score of each one's mid-rank.
  std::vector<double> scores;
  // One over the scale of each tail, which is half the span of its outermost distinct values.
  double slope_below = 0.0;
  double slope_above = 0.0;
};

// Its time is linear in the rows. A column of nothing but gaps gets one knot.
RankKnots find_knots(const ColumnRows& column);

}  // namespace fastbayes::detail
