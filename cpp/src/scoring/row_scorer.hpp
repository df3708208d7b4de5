// The row path: one row in float64, without allocating. It also takes the rows that a tile defers,
// and tells bad input from rows that are far away or incomplete.
#pragma once

#include <cstddef>

#include "scoring/batch.hpp"
#include "scoring/plan.hpp"

namespace fastbayes::detail {

// Answers the query for one row. Returns false, with nothing written, if the row has features to
// be integrated out.
bool score_row(const Query& query, const Plan<double>& plan, const Batch& batch, std::size_t row);

}  // namespace fastbayes::detail
