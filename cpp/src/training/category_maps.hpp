// Learning the features of a category.
#pragma once

#include <vector>

#include "training/column_rows.hpp"

namespace fastbayes::detail {

// The most features that it can give.
std::size_t most_category_features(std::size_t levels, std::size_t classes);

// A gap is a level of its own. A level without rows gets zeros, as an unseen one does.
// A gap's place comes after the last level's, and an unseen level's is negative.
std::int32_t place_of_cell(const LevelIndex& index, std::size_t levels, double cell);

// The column's cells are such places.
LearnedColumn learn_category(const ColumnRows& column, const std::vector<Label>& levels);

}  // namespace fastbayes::detail
