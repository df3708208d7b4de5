// Defines Rule's accessors and queries. rule_state.cpp builds a rule, and budget.cpp adds budgets.
#include "fastbayes/rule.hpp"

#include <array>
#include <utility>

#include "api/access.hpp"
#include "api/rule_state.hpp"
#include "fastbayes/internal.hpp"
#include "model/recipe.hpp"
#include "scoring/answer.hpp"
#include "support/rows.hpp"
#include "support/text.hpp"

namespace fastbayes {

using detail::Access;
using detail::fail;
using detail::Quantity;

Rule::Rule(const Model& model, const std::optional<Loss>& loss, const RuleOptions& options)
    : Rule(detail::make_rule({model, loss, options})) {}

const std::string& internal::purpose_of(const Rule& rule) { return Access::state(rule).purpose; }

Rule internal::with_purpose(const Rule& rule, std::string purpose) {
  detail::RuleParts parts = Access::state(rule);
  parts.purpose = std::move(purpose);
  return detail::make_rule(std::move(parts));
}

Rule Rule::with_per_unit(std::size_t feature, const Loss& loss) const {
  if (!budgets().empty())
    fail("new costs would upset the rule's budgets; add the costs per unit first, and then those");
  detail::RuleParts parts = *state_;
  parts.per_unit.push_back({feature, loss});
  return detail::make_rule(std::move(parts));
}

const std::vector<PerUnit>& Rule::per_unit() const noexcept { return state_->per_unit; }
const std::vector<double>& Rule::budgets() const noexcept { return state_->budgets; }
const std::vector<double>& Rule::surcharges() const noexcept { return state_->surcharges; }
const Model& Rule::model() const noexcept { return state_->model; }
const std::optional<Loss>& Rule::loss() const noexcept { return state_->loss; }
const RuleOptions& Rule::options() const noexcept { return state_->policy.options; }
const std::vector<Label>& Rule::actions() const noexcept { return state_->actions; }

const Label& Rule::decide(MatrixView row) const { return actions()[decide_index(row)]; }

std::size_t Rule::decide_index(MatrixView row) const {
  detail::check_one_row(row);
  std::size_t index = 0;
  decide_index(row, IndexOutput(&index, 1));
  return index;
}

void Rule::decide_index(MatrixView rows, IndexOutput out, const Execution& execution) const {
  detail::answer(state_->query(Quantity::decision), {rows, {}, Access::sink(out)}, execution);
}

void Rule::posteriors(MatrixView rows, RealOutput out, const Execution& execution) const {
  detail::answer(state_->query(Quantity::posterior), {rows, Access::sink(out), {}}, execution);
}

void Rule::risk(MatrixView rows, RealOutput out, const Execution& execution) const {
  detail::answer(state_->query(Quantity::risk), {rows, Access::sink(out), {}}, execution);
}

void Rule::decide_index_given(MatrixView rows, const RowInputs& inputs, IndexOutput out,
                              const Execution& execution) const {
  detail::answer(state_->query(Quantity::decision), {rows, {}, Access::sink(out), &inputs},
                 execution);
}

void Rule::posteriors_given(MatrixView rows, const RowInputs& inputs, RealOutput out,
                            const Execution& execution) const {
  detail::answer(state_->query(Quantity::posterior), {rows, Access::sink(out), {}, &inputs},
                 execution);
}

void Rule::risk_given(MatrixView rows, const RowInputs& inputs, RealOutput out,
                      const Execution& execution) const {
  detail::answer(state_->query(Quantity::risk), {rows, Access::sink(out), {}, &inputs}, execution);
}

internal::Recipe internal::recipe_of(const Rule& rule, bool is_narrow) {
  const detail::Policy& policy = Access::state(rule).policy;
  if (!rule.model().encoding())
    return detail::make_recipe(Access::state(rule.model()), policy, is_narrow);
  const detail::Policy choosing(rule.model().classes().size(), policy.costs, {});
  return detail::make_recipe(Access::state(rule.model().encoded()), choosing, is_narrow);
}

void internal::log_posteriors(const Rule& rule, MatrixView rows, RealOutput out,
                              const Execution& execution) {
  detail::answer(Access::state(rule).query(Quantity::log_posterior), {rows, Access::sink(out)},
                 execution);
}

internal::Route internal::route_of(const Rule& rule, MatrixView rows) {
  detail::Trace trace;
  detail::Query query = Access::state(rule).query(Quantity::decision);
  query.trace = &trace;
  std::vector<std::int32_t> indices(rows.rows());
  detail::answer(query, {rows, {}, Access::sink(IndexOutput(indices))}, {});
  constexpr std::array methods = {"differences", "whitened", "linear", "stored"};
  return {trace.in_float32 ? "float32" : "float64",
          methods[static_cast<std::size_t>(trace.method)],
          trace.screened,
          trace.abandoned,
          trace.redone,
          trace.one_by_one};
}

void Rule::least_risk(MatrixView rows, IndexOutput actions, RealOutput risks,
                      const RowInputs& inputs, const Execution& execution) const {
  detail::answer(state_->query(Quantity::least_risk),
                 {rows, Access::sink(risks), Access::sink(actions), &inputs}, execution);
}

}  // namespace fastbayes
