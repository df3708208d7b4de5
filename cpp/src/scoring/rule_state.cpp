#include "scoring/rule_state.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "model/state.hpp"
#include "support/access.hpp"
#include "support/checks.hpp"
#include "support/text.hpp"

namespace fastbayes::detail {
namespace {

Loss matched_to(const std::vector<Label>& classes, const Loss& loss) {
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

double narrowed(double value) {
  const double narrow = static_cast<float>(value);
  return std::isinf(narrow) || narrow == 0.0 ? value : narrow;
}

void add_action(std::vector<Label>& actions, const std::vector<Label>& classes, const char* name) {
  const Label action(name);
  if (std::count(actions.begin(), actions.end(), action) != 0 ||
      std::count(classes.begin(), classes.end(), action) != 0) {
    fail(action, " is already the label of a class or an action; rename that one");
  }
  actions.push_back(action);
}

}  // namespace

RuleState::RuleState(const Model& given_model, const std::optional<Loss>& given_loss,
                     const RuleOptions& given_options)
    : model(given_model),
      options(given_options),
      marker(options.nodata.value_or(std::numeric_limits<double>::quiet_NaN())),
      narrow_marker(narrowed(marker)),
      actions(model.classes()) {
  const std::size_t classes = actions.size();
  if (given_loss) {
    loss = matched_to(model.classes(), *given_loss);
    actions = loss->actions();
    costs.emplace(loss->costs(), classes);
  }
  costed_actions = actions.size();

  if (options.missing != Missing::raise && options.missing != Missing::marginalize) {
    fail("unknown way to treat missing features");
  }
  if (options.outlier_level) {
    const double level = *options.outlier_level;
    if (!(level > 0.0 && level < 1.0)) {
      fail("outlier_level is ", level, ", but must be between 0 and 1, such as 0.01");
    }
    add_action(actions, model.classes(), "outlier");
    std::vector<double> limits;
    for (const DistanceLaw& law : Access::state(model).classes->laws().of_class) {
      limits.push_back(law.limit(level));
    }
    outlier_limits = Numbers(limits);
  }
  if (options.nodata) add_action(actions, model.classes(), "nodata");
}

bool RuleState::is_missing(double value) const {
  if (!std::isnan(value)) return value == marker || value == narrow_marker;
  return options.missing == Missing::marginalize || (options.nodata && std::isnan(marker));
}

}  // namespace fastbayes::detail
