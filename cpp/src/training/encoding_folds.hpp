// Deals the training rows into folds, and encodes each row with maps that were learned without its
// fold.
#pragma once

#include <cstdint>
#include <vector>

#include "fastbayes/internal.hpp"
#include "fastbayes/view.hpp"
#include "training/column_rows.hpp"

namespace fastbayes::detail {

// Sets each row's fold and held weight. `groups` is empty, or has a number for each row of the
// table. Rows of one group get the same fold.
void deal_into_folds(std::vector<WeightedRow>& rows, const MatrixView& table,
                     const std::vector<std::uint32_t>& groups, std::uint64_t seed);

// Returns the numbers of each fold's rows.
std::vector<std::vector<std::size_t>> rows_by_fold(const std::vector<WeightedRow>& rows);

// Encodes the rows of_fold[i] with encoders[i]. Rows in no list get zeros.
internal::EncodedRows encoded_by_fold(const std::vector<EncoderParts>& encoders,
                                      const MatrixView& table,
                                      const std::vector<std::vector<std::size_t>>& of_fold,
                                      const Execution& execution);

}  // namespace fastbayes::detail
