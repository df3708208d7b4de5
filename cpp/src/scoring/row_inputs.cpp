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

}  // namespace

void check_input_shapes(const Query& query, const Batch& batch) {
  const RowInputs& inputs = *batch.inputs;
  if (inputs.priors)
    check_rows_and_classes(*inputs.priors, "priors", batch.rows.rows(), query.classes());
  if (!inputs.costs) return;
  if (query.policy == nullptr || query.quantity == Quantity::posterior)
    fail("costs are for a Rule's decisions and risks");
  check_rows_and_classes(inputs.costs->first_action, "costs", batch.rows.rows(), query.classes());
  if (inputs.costs->actions != query.policy->costed_actions) {
    fail("the costs are for ", inputs.costs->actions, " actions, but the loss has ",
         query.policy->costed_actions);
  }
}

bool has_possible_inputs(const RowInputs& inputs, size_t row, double* room) {
  if (inputs.priors && !read_priors(*inputs.priors, row, room)) return false;
  for (size_t a = 0; inputs.costs && a < inputs.costs->actions; ++a) {
    read_row(costs_of(*inputs.costs, a), row, room);
    if (!std::all_of(room, room + inputs.costs->first_action.columns(), is_possible_cost))
      return false;
  }
  return true;
}

void check_row_inputs(const Query& query, const RowInputs& inputs, size_t row, double* room) {
  if (has_possible_inputs(inputs, row, room)) return;
  const std::vector<Label>& classes = query.model->classes();
  if (inputs.priors && !read_priors(*inputs.priors, row, room)) {
    try {
      checked_priors({room, room + classes.size()}, classes);
    } catch (const std::invalid_argument& error) {
      throw RowInputError(row, error.what());
    }
  }
  for (size_t a = 0; inputs.costs && a < inputs.costs->actions; ++a) {
    read_row(costs_of(*inputs.costs, a), row, room);
    const auto k =
        static_cast<size_t>(std::find_if_not(room, room + classes.size(), is_possible_cost) - room);
    if (k == classes.size()) continue;
    throw RowInputError(row, text("the cost of the action at index ", a, " for class ", classes[k],
                                  " is ", room[k], "; costs must be finite, and within 1e300"));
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

std::optional<size_t> clear_best_action(const CostsView& costs, size_t row, const double* odds,
                                        double* room) {
  const size_t classes = costs.first_action.columns();
  constexpr double endless = std::numeric_limits<double>::infinity();
  double* least = room + classes;
  std::fill_n(least, classes, endless);
  for (size_t a = 0; a < costs.actions; ++a) {
    read_row(costs_of(costs, a), row, room);
    if (!std::all_of(room, room + classes, is_possible_cost)) return std::nullopt;
    for (size_t k = 0; k < classes; ++k) least[k] = std::min(least[k], room[k]);
  }
  size_t best = 0;
  double lowest = endless;
  double next = endless;
  for (size_t a = 0; a < costs.actions; ++a) {
    read_row(costs_of(costs, a), row, room);
    double regret = 0.0;
    for (size_t k = 0; k < classes; ++k) regret += odds[k] * (room[k] - least[k]);
    next = std::min(next, std::max(lowest, regret));
    best = regret < lowest ? a : best;
    lowest = std::min(lowest, regret);
  }
  return next > std::max(lowest, least_trusted_regret<double>) ? std::optional(best) : std::nullopt;
}

size_t settle_best_action(const CostsView& costs, size_t row, const double* odds,
                          const double* log_odds) {
  const size_t classes = costs.first_action.columns();
  std::vector<double> matrix(costs.actions * classes);
  for (size_t a = 0; a < costs.actions; ++a)
    read_row(costs_of(costs, a), row, &matrix[a * classes]);
  std::vector<double> room(costs.actions + panel_rows);
  return Costs(matrix, classes).best_action(odds, log_odds, room.data());
}

}  // namespace fastbayes::detail
