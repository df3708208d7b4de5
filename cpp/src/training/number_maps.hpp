// Learning the features of a column of numbers.
#pragma once

#include <optional>

#include "training/column_rows.hpp"

namespace fastbayes::detail {

// A gap gets each feature's mean, and a flag of its own if gaps tell of the class.
LearnedColumn learn_numbers(const ColumnRows& column, Encoding encoding);

// A column gets a flag only if a G-test finds that its gaps depend on the class.
std::optional<LearnedFeature> learn_gap_flag(const ColumnRows& column);

}  // namespace fastbayes::detail
