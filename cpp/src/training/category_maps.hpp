// Learning the features of a category.
#pragma once

#include <vector>

#include "training/column_rows.hpp"

namespace fastbayes::detail {

// The most features that it can give.
std::size_t most_category_features(std::size_t levels, std::size_t classes);

// A gap is a level of its own. A level without rows gets zeros, as an unseen one does.
LearnedColumn learn_category(const ColumnRows& column, const std::vector<Label>& levels,
                             const LevelIndex& index);

}  // namespace fastbayes::detail
