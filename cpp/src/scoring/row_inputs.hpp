// Reading one row's own priors and costs.
#pragma once

#include <cstddef>
#include <optional>

#include "scoring/batch.hpp"
#include "scoring/query.hpp"

namespace fastbayes::detail {

void check_input_shapes(const Query& query, const Batch& batch);

// Whether the row's priors and costs, if it has any, are possible. `room` is for K numbers.
bool has_possible_inputs(const RowInputs& inputs, std::size_t row, double* room);
// Throws RowInputError if they are not.
void check_row_inputs(const Query& query, const RowInputs& inputs, std::size_t row, double* room);

// Returns false if they are impossible.
bool read_priors(const MatrixView& priors, std::size_t row, double* out);

// risks[a] = sum(odds[k] * cost(a, k)). Returns false if a cost is impossible. `room` is for K
// numbers.
bool weigh_costs(const CostsView& costs, std::size_t row, const double* odds, double* risks,
                 double* room);

// The action of least regret; nothing if a cost is impossible, or if the best tie, as they do where
// odds underflow. `room` is for 2 K numbers.
std::optional<std::size_t> clear_best_action(const CostsView& costs, std::size_t row,
                                             const double* odds, double* room);
// The same as a Loss of these costs would have it, ties and all. It allocates.
std::size_t settle_best_action(const CostsView& costs, std::size_t row, const double* odds,
                               const double* log_odds);

}  // namespace fastbayes::detail
