// Builds a rule from its parts: it checks them, puts every loss in the order of the model's
// classes, and packs the costs for the scorers.
#include "api/rule_state.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "api/access.hpp"
#include "fastbayes/internal.hpp"
#include "support/checks.hpp"
#include "support/text.hpp"

namespace fastbayes {

using detail::fail;
using detail::listed;
using detail::text;
using std::size_t;

Rule::Rule(std::shared_ptr<const detail::RuleState> state) : state_(std::move(state)) {}

Loss internal::matched_to(const std::vector<Label>& classes, const Loss& loss) {
  const size_t count = classes.size();
  const bool labelled = !loss.classes().empty();
  std::map<Label, size_t> column_of;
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
  for (size_t a = 0; a < loss.n_actions(); ++a) {
    const size_t row = actions_are_classes ? column_of[classes[a]] : a;
    for (size_t k = 0; k < count; ++k) {
      costs[a * count + k] = loss.costs()[row * count + column_of[classes[k]]];
    }
  }
  return {MatrixView(costs, count), LossRows::actions,
          actions_are_classes ? classes : loss.actions(), classes};
}

namespace detail {
namespace {

// Returns the costs per unit of a column, with the actions and classes of the rule's loss in their
// order.
Loss laid_out_as(const Loss& loss, const Loss& per_unit, const std::string& column) {
  const Loss matched = internal::matched_to(loss.classes(), per_unit);
  const std::vector<Label>& own = matched.actions();
  if (!std::is_permutation(own.begin(), own.end(), loss.actions().begin(), loss.actions().end())) {
    fail("the costs per unit of ", column, " have the actions ", listed(own), ", but the loss has ",
         listed(loss.actions()), "; give both the same, with a cost of 0 where there is none");
  }
  const size_t classes = loss.n_classes();
  std::vector<double> costs;
  for (const Label& action : loss.actions()) {
    const auto a = static_cast<size_t>(std::find(own.begin(), own.end(), action) - own.begin());
    const double* row = &matched.costs()[a * classes];
    costs.insert(costs.end(), row, row + classes);
  }
  return {MatrixView(costs, classes), LossRows::actions, loss.actions(), loss.classes()};
}

void match_per_unit(const Model& model, const Loss& loss, std::vector<PerUnit>& per_unit) {
  const size_t tables = 1 + 2 * per_unit.size();
  if (loss.costs().size() > max_loss_numbers / tables) {
    fail("a loss of ", loss.costs().size(), " costs, and twice as many for each of ",
         per_unit.size(), " amounts, is past the limit of ", max_loss_numbers, " costs");
  }
  std::vector<bool> is_taken(model.n_features());
  for (PerUnit& each : per_unit) {
    if (each.feature >= model.n_features())
      fail("there is no feature ", each.feature, " among ", model.n_features(), " features");
    const std::string column = column_name(model.feature_names(), each.feature);
    if (is_taken[each.feature])
      fail(column, " has two sets of costs per unit; add them up, and give them once");
    is_taken[each.feature] = true;
    const std::vector<Label>& levels = model.levels(each.feature);
    if (!levels.empty() && levels.front().kind() == Label::Kind::text)
      fail(column, " is text, and so is no amount; give costs per unit of a column of numbers");
    each.loss = laid_out_as(loss, each.loss, column);
  }
}

void check_budgets(const RuleParts& parts) {
  const auto is_surcharge = [](double value) { return value >= 0.0 && value <= max_magnitude; };
  const auto is_share = [](double value) { return value >= 0.0 && value <= 1.0; };
  if (parts.surcharges.size() != parts.loss->n_actions() ||
      parts.budgets.size() != parts.surcharges.size() ||
      !std::all_of(parts.surcharges.begin(), parts.surcharges.end(), is_surcharge) ||
      !std::all_of(parts.budgets.begin(), parts.budgets.end(), is_share)) {
    fail("the budgets or their surcharges are impossible");
  }
}

bool has_only_a_loss(const RuleParts& parts) {
  return parts.per_unit.empty() && parts.surcharges.empty() && parts.budgets.empty();
}

// A loss that names no classes follows the model's order. Beside one that names them in another
// order, it may just as well have been written to follow that.
void check_class_order(RuleParts& parts, const Loss& loss) {
  const std::vector<Label>& classes = parts.model.classes();
  if (loss.classes().empty()) {
    parts.had_unnamed_classes = true;
  } else if (loss.classes() != classes) {
    parts.had_reordered_classes = true;
  }
  if (parts.had_unnamed_classes && parts.had_reordered_classes) {
    fail("one of the rule's losses names no classes, and another differs from the model's order ",
         listed(classes), "; name the classes of every loss");
  }
}

RuleParts checked_and_matched(RuleParts parts) {
  const std::vector<Label>& classes = parts.model.classes();
  if (parts.loss) check_class_order(parts, *parts.loss);
  for (const PerUnit& each : parts.per_unit) check_class_order(parts, each.loss);
  if (parts.loss) parts.loss = internal::matched_to(classes, *parts.loss);
  if (has_only_a_loss(parts)) return parts;
  if (!parts.loss) parts.loss = Loss::zero_one(classes);
  match_per_unit(parts.model, *parts.loss, parts.per_unit);
  if (!parts.surcharges.empty() || !parts.budgets.empty()) check_budgets(parts);
  return parts;
}

std::shared_ptr<const Costs> costs_of_rule(const RuleParts& parts) {
  if (!parts.loss) return nullptr;
  if (has_only_a_loss(parts)) return Access::costs(*parts.loss);
  Amounts amounts;
  amounts.marker = marker_of(parts.options);
  amounts.narrow_marker = narrowed_marker(amounts.marker);
  std::vector<std::vector<double>> per_unit;
  double greatest = 1.0;
  for (const PerUnit& each : parts.per_unit) {
    amounts.columns.push_back(each.feature);
    amounts.names.push_back(column_name(parts.model.feature_names(), each.feature));
    per_unit.push_back(each.loss.costs());
    for (const double cost : per_unit.back()) greatest = std::max(greatest, std::abs(cost));
  }
  amounts.limit = max_magnitude / greatest;
  const size_t classes = parts.loss->n_classes();
  return std::make_shared<const Costs>(costs_by_stake(parts.loss->costs(), per_unit, classes),
                                       classes, parts.surcharges, std::move(amounts));
}

void add_action(std::vector<Label>& actions, const Model& model, const Label& action) {
  if (std::count(actions.begin(), actions.end(), action) != 0 ||
      std::count(model.classes().begin(), model.classes().end(), action) != 0) {
    fail(action, " is already the label of a class or an action; rename that one");
  }
  actions.push_back(action);
}

}  // namespace

RuleState::RuleState(RuleParts parts)
    : RuleParts(checked_and_matched(std::move(parts))),
      actions(loss ? loss->actions() : model.classes()),
      policy(model.classes().size(), costs_of_rule(*this), options) {
  if (policy.finds_outliers()) add_action(actions, model, "outlier");
  if (options.nodata) add_action(actions, model, "nodata");
  const ModelState& state = Access::state(model);
  if (state.encoder) {
    encoded_policies = std::make_unique<const EncodedPolicies>(state, policy);
  } else {
    policy.fit_to(state, state);
  }
}

Query RuleState::query(Quantity quantity) const {
  return {quantity, &Access::state(model), &policy, &marginals, encoded_policies.get()};
}

Rule make_rule(RuleParts parts) {
  return Access::rule(std::make_shared<const RuleState>(std::move(parts)));
}

}  // namespace detail
}  // namespace fastbayes
