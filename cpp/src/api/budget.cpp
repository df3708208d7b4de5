// Defines Rule::with_budget. It asks the rule for risks, has surcharges found, and checks that the
// resulting rule really keeps to its budgets.
#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "api/access.hpp"
#include "api/rule_state.hpp"
#include "fastbayes/rule.hpp"
#include "model/costs.hpp"
#include "scoring/budgets.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace fastbayes {
namespace {

using std::size_t;

// A risk may differ by about these shares between one row and a batch, or in an export, for float64
// and float32 rows. Surcharges leave that margin. If the rule's own decisions show that it was too
// little, it grows, up to a few times.
constexpr double wide_risk_rounding = 1e-10;
constexpr double narrow_risk_rounding = 1e-5;
constexpr double rounding_growth = 30.0;
constexpr int budget_attempts = 4;

std::vector<std::int32_t> decisions_on(const Rule& rule, MatrixView rows,
                                       const Execution& execution) {
  std::vector<std::int32_t> taken(rows.rows());
  rule.decide_index(rows, taken, execution);
  return taken;
}

bool keeps_to(const std::vector<std::int32_t>& taken, std::vector<size_t> quotas) {
  for (const std::int32_t index : taken) {
    const auto action = static_cast<size_t>(index);
    if (action < quotas.size() && quotas[action]-- == 0) return false;
  }
  return true;
}

Loss as_regrets(const Loss& loss) {
  const size_t classes = loss.n_classes();
  const std::vector<double> regrets = detail::regrets_of(loss.costs(), classes);
  return {MatrixView(regrets, classes), LossRows::actions, loss.actions(), loss.classes()};
}

// A cost that all actions share changes no decision. Left in, it would make the risks large, and
// with them the margin for rounding, which leaves part of a budget unused.
Rule without_common_costs(detail::RuleParts parts) {
  parts.loss = as_regrets(*parts.loss);
  for (PerUnit& each : parts.per_unit) each.loss = as_regrets(each.loss);
  return detail::make_rule(std::move(parts));
}

// No surcharge changes which rows are outliers or nodata, so those are left out.
std::vector<double> risks_of_decided(const Rule& rule, MatrixView rows,
                                     const std::vector<std::int32_t>& taken,
                                     const Execution& execution) {
  const size_t actions = rule.loss()->n_actions();
  std::vector<double> risks(rows.rows() * actions);
  rule.risk(rows, risks, execution);
  size_t kept = 0;
  for (size_t at = 0; at < risks.size(); ++at) {
    if (static_cast<size_t>(taken[at / actions]) < actions) risks[kept++] = risks[at];
  }
  risks.resize(kept);
  return risks;
}

detail::RuleParts with_share(detail::RuleParts parts, const Label& action, double share) {
  if (!(share >= 0.0 && share <= 1.0))
    detail::fail("the share is ", share, ", but must be from 0 to 1, such as 0.1");
  if (!parts.loss) parts.loss = Loss::zero_one(parts.model.classes());
  const std::vector<Label>& actions = parts.loss->actions();
  const auto found = std::find(actions.begin(), actions.end(), action);
  if (found == actions.end())
    detail::fail(action, " is not one of the loss's actions ", detail::listed(actions));
  parts.surcharges.resize(actions.size(), 0.0);
  parts.budgets.resize(actions.size(), 1.0);
  double& budget = parts.budgets[static_cast<size_t>(found - actions.begin())];
  budget = std::min(budget, share);
  return parts;
}

}  // namespace

Rule Rule::with_budget(const Label& action, double share, MatrixView rows,
                       const Execution& execution) const {
  detail::RuleParts parts = with_share(*state_, action, share);
  if (rows.rows() == 0) detail::fail("a budget needs rows to be measured on, but there are none");
  detail::BudgetProblem problem{
      {},
      {},
      parts.surcharges,
      rows.type() == ScalarType::float32 ? narrow_risk_rounding : wide_risk_rounding};
  for (const double budget : parts.budgets)
    problem.quotas.push_back(detail::quota_of(budget, rows.rows()));

  const Rule before = detail::make_rule(parts);
  const std::vector<std::int32_t> taken = decisions_on(before, rows, execution);
  if (keeps_to(taken, problem.quotas)) return before;
  const Execution quiet = detail::unreported(execution);
  problem.risks = risks_of_decided(without_common_costs(parts), rows, taken, quiet);
  for (int attempt = 0; attempt < budget_attempts; ++attempt) {
    const std::optional<std::vector<double>> found = detail::find_surcharges(problem, execution);
    if (!found) break;
    parts.surcharges = *found;
    const Rule after = detail::make_rule(parts);
    if (keeps_to(decisions_on(after, rows, quiet), problem.quotas)) return after;
    problem.rounding *= rounding_growth;
  }
  detail::fail("no surcharges were found that keep every action within its budget on these rows; ",
               "raise a share, or leave some action without a budget");
}

}  // namespace fastbayes
