// Which fold of an encoding each training row is in.
#pragma once

#include <cstdint>
#include <vector>

#include "fastbayes/view.hpp"
#include "training/column_rows.hpp"

namespace fastbayes::detail {

// Sets each row's fold and held weight. `groups` is empty, or has a number for each row of the
// table.
void deal_into_folds(std::vector<WeightedRow>& rows, const MatrixView& table,
                     const std::vector<std::uint32_t>& groups, std::uint64_t seed);

}  // namespace fastbayes::detail
