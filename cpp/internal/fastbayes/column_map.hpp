// What an encoding does with one column, as plain numbers. The core applies them, the file holds
// them, and the exports print them. It is not installed, and may change.
#pragma once

#include <vector>

#include "fastbayes/label.hpp"

namespace fastbayes::internal {

// One of the Gaussian features that a column gives.
struct FeatureMap {
  // The file holds these codes, so only append.
  enum class Role : unsigned char {
    number,    // The column's own number.
    rank,      // Linear between the column's knots, and constant outside them.
    curve,     // The same, for the bend in the column's effect.
    gap_flag,  // 0 for any number.
    one_hot,   // A value for each level, and 0 for an unseen one.
    evidence   // The same, for the classes' log-odds within the level.
  };

  Role role = Role::number;
  // One for each knot or level, if the role has those.
  std::vector<double> values = {};
  double for_gap = 0.0;
};

struct ColumnMap {
  // Empty for a plain number.
  std::vector<Label> levels = {};
  // Rising. They are empty unless the numbers are ranked.
  std::vector<double> knots = {};
  // In the test for outliers, a rank goes on beyond the first and last knots with these slopes.
  double slope_below = 0.0;
  double slope_above = 0.0;
  std::vector<FeatureMap> features = {};

  bool is_text() const { return !levels.empty() && levels.front().kind() == Label::Kind::text; }
};

}  // namespace fastbayes::internal
