// The way into scoring. docs/design.md follows a row through it.
#pragma once

#include "fastbayes/execution.hpp"
#include "scoring/batch.hpp"
#include "scoring/query.hpp"

namespace fastbayes::detail {

void answer(const Query& query, const Batch& batch, const Execution& execution);

// For rows that are finite log-likelihoods, up to a term for each row. The policy may be null.
void answer_stored(Quantity quantity, const std::vector<double>& priors, const Policy* policy,
                   const Batch& batch, const Execution& execution);

}  // namespace fastbayes::detail
