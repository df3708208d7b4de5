#include "fastbayes/rule.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "api/access.hpp"
#include "fastbayes/internal.hpp"
#include "model/encoded_models.hpp"
#include "model/marginals.hpp"
#include "model/recipe.hpp"
#include "scoring/answer.hpp"
#include "support/rows.hpp"
#include "support/text.hpp"

namespace fastbayes {

using detail::Access;
using detail::fail;
using detail::listed;
using detail::Quantity;
using detail::text;

Loss internal::matched_to(const std::vector<Label>& classes, const Loss& loss) {
  const std::size_t count = classes.size();
  const bool labelled = !loss.classes().empty();
  std::map<Label, std::size_t> column_of;
  for (const Label& label : labelled ? loss.classes() : classes) {
    column_of.emplace(label, column_of.size());
  }
  const auto is_known = [&](const Label& label) { return column_of.count(label) != 0; };
  if (loss.n_classes() != count || !std::all_of(classes.begin(), classes.end(), is_known)) {
    fail(labelled ? text("the loss's classes are ", listed(loss.classes()))
                  : text("the loss has ", loss.n_classes(), " classes"),
         ", but the model's are ", listed(classes));
  }
  // Actions that are just the classes take the model's labels and order, so that the rule of a
  // zero-one loss is the model's own, ties and label types included.
  const bool actions_are_classes = loss.actions() == loss.classes();
  std::vector<double> costs(loss.costs().size());
  for (std::size_t a = 0; a < loss.n_actions(); ++a) {
    const std::size_t row = actions_are_classes ? column_of[classes[a]] : a;
    for (std::size_t k = 0; k < count; ++k) {
      costs[a * count + k] = loss.costs()[row * count + column_of[classes[k]]];
    }
  }
  return {MatrixView(costs, count), LossRows::actions,
          actions_are_classes ? classes : loss.actions(), classes};
}

struct detail::RuleState {
  RuleState(const Model& given_model, const std::optional<Loss>& given_loss,
            const RuleOptions& options)
      : model(given_model),
        loss(given_loss ? std::optional(internal::matched_to(model.classes(), *given_loss))
                        : std::nullopt),
        actions(loss ? loss->actions() : model.classes()),
        policy(model.classes().size(), loss ? Access::costs(*loss) : nullptr, options) {
    if (policy.finds_outliers()) add_action("outlier");
    if (options.nodata) add_action("nodata");
    const ModelState& state = Access::state(model);
    if (state.encoder) {
      encoded_policies = std::make_unique<const EncodedPolicies>(state, policy);
    } else {
      policy.fit_to(state, state);
    }
  }

  void add_action(const Label& action) {
    if (std::count(actions.begin(), actions.end(), action) != 0 ||
        std::count(model.classes().begin(), model.classes().end(), action) != 0) {
      fail(action, " is already the label of a class or an action; rename that one");
    }
    actions.push_back(action);
  }

  Query query(Quantity quantity) const {
    return {quantity, &Access::state(model), &policy, &marginals, encoded_policies.get()};
  }

  Model model;
  std::optional<Loss> loss;
  std::vector<Label> actions;
  Policy policy;
  mutable Marginals marginals;
  std::unique_ptr<const EncodedPolicies> encoded_policies;
  std::string purpose;
};

Rule::Rule(const Model& model, const std::optional<Loss>& loss, const RuleOptions& options)
    : state_(std::make_shared<const detail::RuleState>(model, loss, options)) {}

const std::string& internal::purpose_of(const Rule& rule) { return Access::state(rule).purpose; }

Rule internal::with_purpose(const Rule& rule, std::string purpose) {
  auto state = std::make_shared<detail::RuleState>(rule.model(), rule.loss(), rule.options());
  state->purpose = std::move(purpose);
  Rule made = rule;
  Access::set_state(made, std::move(state));
  return made;
}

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
  if (rule.model().encoding()) fail("a recipe is for the Gaussians alone, without their encoding");
  return detail::make_recipe(Access::state(rule.model()), Access::state(rule).policy, is_narrow);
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
