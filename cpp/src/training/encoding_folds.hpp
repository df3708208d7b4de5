// Which fold of an encoding each training row is in.
#pragma once

#include <cstdint>
#include <vector>

#include "fastbayes/internal.hpp"
#include "fastbayes/view.hpp"
#include "training/column_rows.hpp"

namespace fastbayes::detail {

// Sets each row's fold and held weight. `groups` is empty, or has a number for each row of the
// table.
void deal_into_folds(std::vector<WeightedRow>& rows, const MatrixView& table,
                     const std::vector<std::uint32_t>& groups, std::uint64_t seed);

// The result has the numbers of each fold's rows.
std::vector<std::vector<std::size_t>> rows_by_fold(const std::vector<WeightedRow>& rows);

// Each list of rows is encoded by the encoder at the same place. Rows in no list get zeros.
internal::EncodedRows encoded_by_fold(const std::vector<EncoderParts>& encoders,
                                      const MatrixView& table,
                                      const std::vector<std::vector<std::size_t>>& of_fold,
                                      const Execution& execution);

}  // namespace fastbayes::detail
