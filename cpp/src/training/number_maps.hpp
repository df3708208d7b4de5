// Learning the features of a column of numbers.
#pragma once

#include "training/column_rows.hpp"

namespace fastbayes::detail {

// A gap gets each feature's mean, and a flag of its own if gaps tell of the class.
LearnedColumn learn_numbers(const ColumnRows& column, Encoding encoding);

}  // namespace fastbayes::detail
