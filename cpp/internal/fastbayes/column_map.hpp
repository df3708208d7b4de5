// Describes what an encoding does with one column, as plain numbers. The core applies them, the
// file holds them, and the exports print them. This header is not installed, and may change.
#pragma once

#include <vector>

#include "fastbayes/label.hpp"

namespace fastbayes::internal {

// This maps a column to one of the Gaussians' features.
struct FeatureMap {
  // The file holds these codes, so only append.
  enum class Role : unsigned char {
    number,    // The feature is the column's own number.
    rank,      // It is linear between the column's knots, and constant outside them.
    curve,     // It has the form of a rank, and follows the bend in the column's effect.
    gap_flag,  // It is 0 for any number, and for_gap for a gap.
    one_hot,   // It marks one level. Each level has a value, and an unseen one gets 0.
    evidence   // It has the form of one_hot, and follows the classes' log-odds within the level.
  };

  Role role = Role::number;
  // There is a value for each knot or level, if the role has those.
  std::vector<double> values = {};
  double for_gap = 0.0;
};

struct ColumnMap {
  // A column of plain numbers has no levels.
  std::vector<Label> levels = {};
  // The knots rise. There are none unless the numbers are ranked.
  std::vector<double> knots = {};
  // In the test for outliers, a rank goes on beyond the first and last knots with these slopes.
  double slope_below = 0.0;
  double slope_above = 0.0;
  std::vector<FeatureMap> features = {};

  bool is_text() const { return !levels.empty() && levels.front().kind() == Label::Kind::text; }
};

}  // namespace fastbayes::internal
