// A row's inputs are read where they lie, one action at a time, so that no whole matrix of costs is
// copied unless there is a tie to settle. The errors for impossible inputs are worded here.
#include "scoring/row_inputs.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "fastbayes/error.hpp"
#include "support/checks.hpp"
#include "support/rows.hpp"
#include "support/text.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

bool is_possible_cost(double cost) { return std::abs(cost) <= max_magnitude; }

void check_rows_and_classes(const MatrixView& given, const char* what, size_t rows,
                            size_t classes) {
  if (given.rows() == rows && given.columns() == classes) return;
  fail("the ", what, " are for ", given.rows(), " rows and ", given.columns(),
       " classes, but there are ", rows, " and ", classes);
}

bool has_possible_costs(const CostsView& costs, size_t row, double* room) {
  for (size_t a = 0; a < costs.actions; ++a) {
    read_row(costs_of(costs, a), row, room);
    if (!std::all_of(room, room + costs.first_action.columns(), is_possible_cost)) return false;
  }
  return true;
}

bool has_usable_amounts(const Amounts& amounts, const Batch& batch, size_t row) {
  return std::all_of(amounts.columns.begin(), amounts.columns.end(), [&](size_t column) {
    return amounts.is_usable(amount_of(batch, row, column));
  });
}

void check_amounts(const Amounts& amounts, const Batch& batch, size_t row) {
  for (size_t i = 0; i < amounts.columns.size(); ++i) {
    const double amount = amount_of(batch, row, amounts.columns[i]);
    if (amounts.is_usable(amount)) continue;
    const bool is_missing = !(std::abs(amount) > amounts.limit);
    throw RowInputError(row,
                        text("the amount in ", amounts.names[i], " is ",
                             is_missing ? "missing" : text(amount, ", which is too large"),
                             "; the rule's costs grow with it, so fill it in or drop the row"));
  }
}

}  // namespace

void check_input_shapes(const Query& query, const Batch& batch) {
  const RowInputs& inputs = *batch.inputs;
  if (inputs.priors)
    check_rows_and_classes(*inputs.priors, "priors", batch.rows.rows(), query.classes());
  if (!inputs.costs) return;
  if (query.policy == nullptr || query.quantity == Quantity::posterior)
    fail("costs are for a Rule's decisions and risks");
  if (query.reads_amounts()) {
    fail("the rule has per_unit costs, which give each row its own already; leave out the costs, ",
         "or pass them to a rule without per_unit");
  }
  check_costs_shape(*inputs.costs, batch.rows.rows(), query.policy->costed_actions,
                    query.classes());
}

void check_costs_shape(const CostsView& costs, size_t rows, size_t actions, size_t classes) {
  check_rows_and_classes(costs.first_action, "costs", rows, classes);
  if (costs.actions != actions)
    fail("the costs are for ", costs.actions, " actions, but the loss has ", actions);
}

bool has_possible_inputs(const Query& query, const Batch& batch, size_t row, double* room) {
  const RowInputs& inputs = *batch.inputs;
  return (!inputs.priors || read_priors(*inputs.priors, row, room)) &&
         (!inputs.costs || has_possible_costs(*inputs.costs, row, room)) &&
         (!query.reads_amounts() || has_usable_amounts(query.costs()->amounts, batch, row));
}

void check_row_inputs(const Query& query, const Batch& batch, size_t row, double* room) {
  if (has_possible_inputs(query, batch, row, room)) return;
  const RowInputs& inputs = *batch.inputs;
  const std::vector<Label>& classes = query.model->classes();
  if (inputs.priors && !read_priors(*inputs.priors, row, room)) {
    try {
      checked_priors({room, room + classes.size()}, classes);
    } catch (const std::invalid_argument& error) {
      throw RowInputError(row, error.what());
    }
  }
  if (inputs.costs) check_row_costs(*inputs.costs, classes, row, room);
  if (query.reads_amounts()) check_amounts(query.costs()->amounts, batch, row);
}

void check_row_costs(const CostsView& costs, const std::vector<Label>& classes, size_t row,
                     double* room) {
  for (size_t a = 0; a < costs.actions; ++a) {
    read_row(costs_of(costs, a), row, room);
    const auto k =
        static_cast<size_t>(std::find_if_not(room, room + classes.size(), is_possible_cost) - room);
    if (k == classes.size()) continue;
    throw RowInputError(row, text("the cost of the action at index ", a, " for class ", classes[k],
                                  " is ", room[k], "; costs must be finite, and within 1e300"));
  }
}

double amount_of(const Batch& batch, size_t row, size_t column) {
  double amount = 0.0;
  read_row(column_of(*batch.given_rows, column), row, &amount);
  return amount;
}

void read_own_costs(const Query& query, const Batch& batch, size_t row, size_t action,
                    double* out) {
  if (query.row_costs) return read_row(costs_of(*batch.inputs->costs, action), row, out);
  const Costs& costs = *query.costs();
  for (size_t k = 0; k < costs.classes; ++k) out[k] = costs.cost(action, k);
  for (size_t i = 0; i < costs.amounts.columns.size(); ++i) {
    const double amount = amount_of(batch, row, costs.amounts.columns[i]);
    // The costs per unit are those of the stakes for the amount's positive part (model/costs.hpp).
    for (size_t k = 0; k < costs.classes; ++k)
      out[k] += amount * costs.cost(action, (2 * i + 1) * costs.classes + k);
  }
}

bool read_priors(const MatrixView& priors, size_t row, double* out) {
  read_row(priors, row, out);
  double* end = out + priors.columns();
  return std::abs(std::accumulate(out, end, 0.0) - 1.0) <= prior_sum_tolerance(priors.columns()) &&
         *std::min_element(out, end) >= 0.0;
}

bool weigh_costs(const CostsView& costs, size_t row, const double* odds, double* risks,
                 double* room) {
  double* end = room + costs.first_action.columns();
  for (size_t a = 0; a < costs.actions; ++a) {
    read_row(costs_of(costs, a), row, room);
    if (!std::all_of(room, end, is_possible_cost)) return false;
    risks[a] = std::inner_product(room, end, odds, 0.0);
  }
  return true;
}

std::optional<size_t> clear_best_action(const CostsView& costs, Span<const double> surcharges,
                                        size_t row, const double* odds, double* room) {
  const size_t classes = costs.first_action.columns();
  constexpr double endless = std::numeric_limits<double>::infinity();
  const auto surcharge = [&](size_t a) { return surcharges.empty() ? 0.0 : surcharges[a]; };
  double* least = room + classes;
  std::fill_n(least, classes, endless);
  for (size_t a = 0; a < costs.actions; ++a) {
    read_row(costs_of(costs, a), row, room);
    if (!std::all_of(room, room + classes, is_possible_cost)) return std::nullopt;
    for (size_t k = 0; k < classes; ++k) least[k] = std::min(least[k], room[k] + surcharge(a));
  }
  size_t best = 0;
  double lowest = endless;
  double next = endless;
  for (size_t a = 0; a < costs.actions; ++a) {
    read_row(costs_of(costs, a), row, room);
    double regret = 0.0;
    for (size_t k = 0; k < classes; ++k) regret += odds[k] * (room[k] + surcharge(a) - least[k]);
    next = std::min(next, std::max(lowest, regret));
    best = regret < lowest ? a : best;
    lowest = std::min(lowest, regret);
  }
  return next > std::max(lowest, least_trusted_regret<double>) ? std::optional(best) : std::nullopt;
}

size_t settle_best_action(const CostsView& costs, Span<const double> surcharges, size_t row,
                          const double* odds, const double* log_odds) {
  const size_t classes = costs.first_action.columns();
  std::vector<double> matrix(costs.actions * classes);
  for (size_t a = 0; a < costs.actions; ++a)
    read_row(costs_of(costs, a), row, &matrix[a * classes]);
  std::vector<double> room(costs.actions + panel_rows);
  return Costs(matrix, classes, {surcharges.begin(), surcharges.end()})
      .best_action(odds, log_odds, room.data());
}

}  // namespace fastbayes::detail
