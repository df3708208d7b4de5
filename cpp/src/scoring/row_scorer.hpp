// The row path reduces one row's raw scores at a time, in float64. Its buffers come from
// with_scratch(), so they are not allocated for a single row of a model of ordinary size.
#pragma once

#include <cstddef>
#include <cstdint>

#include "scoring/batch.hpp"
#include "scoring/plan.hpp"

namespace fastbayes::detail {

// Answers the query for `count` rows, which are at most most_rows_at_once, from raw scores found in
// the precision T. Returns a bit, counted from the lowest, for each row that it leaves to
// score_row.
template <class T>
std::uint64_t score_few_rows(const Query& query, const Plan<double>& plan, const Batch& batch,
                             std::size_t first, std::size_t count);

// Answers the query for any one row, and tells bad input from rows that are far away or incomplete.
// Returns false, with nothing written, if the row has features to be integrated out.
bool score_row(const Query& query, const Plan<double>& plan, const Batch& batch, std::size_t row);

}  // namespace fastbayes::detail
