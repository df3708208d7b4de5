// Finds the surcharges that keep a rule's actions within their budgets on some rows.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "fastbayes/execution.hpp"

namespace fastbayes::detail {

struct BudgetProblem {
  // The risks are row-major, with a column for each action. Outliers and nodata rows are left out.
  std::vector<double> risks;
  // Each action may take at most this many rows.
  std::vector<std::size_t> quotas;
  // No surcharge comes out below these.
  std::vector<double> least_surcharges;
  // A row counts as taking an action if rounding its risks by this share could make it do so.
  double rounding;
};

// Returns surcharges under which each action keeps to its quota, and which are about as low as they
// can be, or nothing if it finds none. Rows that tie at the edge of a quota all go elsewhere.
std::optional<std::vector<double>> find_surcharges(const BudgetProblem& problem,
                                                   const Execution& execution);

// Returns the greatest number of the rows that makes up no more than the share.
std::size_t quota_of(double share, std::size_t rows);

}  // namespace fastbayes::detail
