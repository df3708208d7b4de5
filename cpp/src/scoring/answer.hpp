// These two calls are the way into scoring. docs/design.md follows a row through it.
#pragma once

#include "fastbayes/execution.hpp"
#include "scoring/batch.hpp"
#include "scoring/query.hpp"

namespace fastbayes::detail {

// Checks the batch's shapes, and writes the query's answer for each row to the batch's outputs.
void answer(const Query& query, const Batch& batch, const Execution& execution);

// Answers for rows that hold each class's log-likelihood in place of features. Those must be
// finite, and may be off by a term that is common to their row. The policy may be null.
void answer_stored(Quantity quantity, const std::vector<double>& priors, const Policy* policy,
                   const Batch& batch, const Execution& execution);

}  // namespace fastbayes::detail
