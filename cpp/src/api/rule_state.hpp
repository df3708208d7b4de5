// Declares what a Rule holds: the parts that define it, and all that is derived from them.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fastbayes/rule.hpp"
#include "model/encoded_models.hpp"
#include "model/marginals.hpp"
#include "model/policy.hpp"
#include "scoring/query.hpp"

namespace fastbayes::detail {

// These are all that defines a rule. To change one, copy its parts and edit them.
struct RuleParts {
  Model model;
  std::optional<Loss> loss;
  RuleOptions options;
  std::vector<PerUnit> per_unit = {};
  // These two are empty without a budget. Otherwise they have a number for each of the loss's
  // actions, and the budget of an action that has none is 1.
  std::vector<double> surcharges = {};
  std::vector<double> budgets = {};
  // A solver that made up the priors, such as minimax, says here what the rule is for.
  std::string purpose = {};
  // These tell how the losses were written, which matching them to the model hides: whether one
  // named no classes, and whether one named them in another order than the model's.
  bool had_unnamed_classes = false;
  bool had_reordered_classes = false;
};

struct RuleState : RuleParts {
  // Throws unless the parts fit together, since they may come from a file.
  explicit RuleState(RuleParts parts);

  Query query(Quantity quantity) const;

  std::vector<Label> actions;
  Policy policy;
  mutable Marginals marginals;
  std::unique_ptr<const EncodedPolicies> encoded_policies;
};

Rule make_rule(RuleParts parts);

}  // namespace fastbayes::detail
