// Learns the features of a column of numbers: the number or its rank, and perhaps a curve and a
// flag for gaps.
#pragma once

#include <optional>

#include "training/column_rows.hpp"

namespace fastbayes::detail {

// Returns the features that the encoding calls for, but for the flag. A gap gets each feature's
// mean.
LearnedColumn learn_numbers(const ColumnRows& column, Encoding encoding);

// Returns a flag for the column's gaps, if a G-test finds that they depend on the class.
std::optional<LearnedFeature> learn_gap_flag(const ColumnRows& column);

}  // namespace fastbayes::detail
