// Learns the features of a category, which is a column whose values are levels.
#pragma once

#include <vector>

#include "training/column_rows.hpp"

namespace fastbayes::detail {

// Returns the most features that a category of so many levels can give.
std::size_t most_category_features(std::size_t levels, std::size_t classes);

// Returns the place of a cell's level. A gap is a level of its own, whose place comes after the
// last level's. An unseen level's place is negative.
std::int32_t place_of_cell(const LevelIndex& index, std::size_t levels, double cell);

// Learns from a column whose cells are such places. A level without rows gets zeros, as an unseen
// one does.
LearnedColumn learn_category(const ColumnRows& column, const std::vector<Label>& levels);

}  // namespace fastbayes::detail
