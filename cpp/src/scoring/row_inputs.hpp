// Reads, checks and weighs the priors, costs and amounts that a row brings with it. K is the number
// of classes.
#pragma once

#include <cstddef>
#include <optional>

#include "scoring/batch.hpp"
#include "scoring/query.hpp"

namespace fastbayes::detail {

void check_input_shapes(const Query& query, const Batch& batch);
void check_costs_shape(const CostsView& costs, std::size_t rows, std::size_t actions,
                       std::size_t classes);

// Returns whether the row's priors, costs and amounts, if it has any, are possible. In this call
// and the next two, `room` is for K numbers.
bool has_possible_inputs(const Query& query, const Batch& batch, std::size_t row, double* room);
// Throws RowInputError if the row's priors, costs or amounts are impossible.
void check_row_inputs(const Query& query, const Batch& batch, std::size_t row, double* room);
// Throws RowInputError if the row's costs are impossible. The classes name the columns in the
// error.
void check_row_costs(const CostsView& costs, const std::vector<Label>& classes, std::size_t row,
                     double* room);

double amount_of(const Batch& batch, std::size_t row, std::size_t column);
// Writes one action's cost in each class, for a row that has its own costs or amounts.
void read_own_costs(const Query& query, const Batch& batch, std::size_t row, std::size_t action,
                    double* out);

// Writes the row's K priors. Returns false if one is negative, or they do not sum to 1.
bool read_priors(const MatrixView& priors, std::size_t row, double* out);

// Sets risks[a] = sum(odds[k] * cost(a, k)). Returns false if a cost is impossible. `room` is for K
// numbers.
bool weigh_costs(const CostsView& costs, std::size_t row, const double* odds, double* risks,
                 double* room);

// Returns the action of least regret. It returns nothing if a cost is impossible, or if the best
// two tie, as they do where odds underflow. The surcharges are empty, or one for each action.
// `room` is for 2 K numbers.
std::optional<std::size_t> clear_best_action(const CostsView& costs, Span<const double> surcharges,
                                             std::size_t row, const double* odds, double* room);
// Returns the action that a Loss of the row's costs would take, even if the best tie. It allocates.
std::size_t settle_best_action(const CostsView& costs, Span<const double> surcharges,
                               std::size_t row, const double* odds, const double* log_odds);

}  // namespace fastbayes::detail
