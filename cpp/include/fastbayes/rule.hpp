// Declares the Rule, which takes a row to an action: a model, what the actions cost, and what to do
// about outliers and missing values.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "fastbayes/execution.hpp"
#include "fastbayes/export.hpp"
#include "fastbayes/label.hpp"
#include "fastbayes/loss.hpp"
#include "fastbayes/model.hpp"
#include "fastbayes/view.hpp"

namespace fastbayes {
namespace detail {
struct RuleState;
}

/// Says what a rule does with a row that lacks a value.
enum class Missing : unsigned char {
  /// A nodata value makes the row "nodata"; any other NaN throws NonFiniteError.
  raise,
  /// NaN and nodata values are integrated out. A row with nothing left is "nodata" or, without that
  /// action, gets the priors.
  marginalize
};

/// Under an encoding, `missing` and `nodata` come first and look at the raw values. Outliers are
/// then judged by the plain numbers alone, whose ranks go on beyond the range of the training rows.
struct RuleOptions {
  /// A level between 0 and 1 adds the action "outlier", for rows whose p-value is below it in every
  /// class.
  std::optional<double> outlier_level = std::nullopt;
  Missing missing = Missing::raise;
  /// This value, which may be NaN, marks a missing feature. It adds the action "nodata".
  std::optional<double> nodata = std::nullopt;
  /// Set this in place of outlier_level, to make "outlier" the action for rows beyond this
  /// Mahalanobis distance from every class. With missing values, the limit is the distance of the
  /// same chi-square tail.
  std::optional<double> outlier_distance = std::nullopt;
};

/// Holds costs that grow with a feature: a row pays its own value of that feature times this loss.
struct PerUnit {
  std::size_t feature;
  Loss loss;
};

/// Takes the action a of least risk, which is sum_k loss(a, k) P(k | x). The loss may grow with
/// some features, and a budget adds a surcharge to an action's risk when deciding.
///
/// A Rule is immutable, cheap to copy and safe to share between threads. It keeps its own copy of
/// the model and loss, and the references that it returns stay valid until it is destroyed or
/// assigned to. Queries behave and throw as Model's do, except that missing values which the
/// options allow are no error. Marginalising a row allocates and locks, and a tie under a row's own
/// costs allocates.
class FASTBAYES_API Rule {
 public:
  /// Without a loss, this is the rule of least error. A loss that names its classes is matched to
  /// the model's by label.
  /// Throws std::invalid_argument if the loss's classes are not the model's, an option is out of
  /// range, both outlier options are set, an action that an option adds is already there, or
  /// outliers are asked of a model whose columns are all categories.
  explicit Rule(const Model& model, const std::optional<Loss>& loss = std::nullopt,
                const RuleOptions& options = {});
  // These are declared so that a move copies, and no Rule is ever empty.
  Rule(const Rule&) = default;
  Rule& operator=(const Rule&) = default;
  ~Rule() = default;

  const Model& model() const noexcept;
  /// Returns the loss, with all its labels and in the order of the model's classes. There is none
  /// if none was given, unless costs per unit or a budget have brought in the zero-one loss.
  const std::optional<Loss>& loss() const noexcept;
  const RuleOptions& options() const noexcept;
  /// Returns the loss's actions, then "outlier" and "nodata" where those are switched on.
  const std::vector<Label>& actions() const noexcept;

  /// Returns this rule with costs that grow with a feature. A row's value of it is called its
  /// amount, and the row also pays its amount times the given loss. That loss must have the labels
  /// of the rule's, in any order. Decisions and risks then throw RowInputError for a row whose
  /// amount is missing or infinite, unless the row is "nodata", and they refuse the costs of
  /// RowInputs.
  /// Throws std::invalid_argument if the labels differ, the rule has a budget, or the feature is
  /// out of range, is text or has costs per unit already. It also throws if one of the rule's
  /// losses names no classes while another names them in an order that is not the model's.
  Rule with_per_unit(std::size_t feature, const Loss& loss) const;
  /// Each loss has the actions and classes of loss(), in their order.
  const std::vector<PerUnit>& per_unit() const noexcept;

  /// Returns this rule with surcharges that make it take the action on at most this share of the
  /// rows. Earlier budgets are made to hold on these rows too, and no surcharge falls. Rows that
  /// tie at the edge of a budget all get another action. It takes memory for n x A numbers.
  /// Throws as a query does, and std::invalid_argument if the action is not one of the loss's, the
  /// share is not from 0 to 1, there are no rows, or the budgets cannot all hold.
  Rule with_budget(const Label& action, double share, MatrixView rows,
                   const Execution& execution = {}) const;
  /// Both are empty without a budget. Otherwise each of the loss's actions has its greatest share,
  /// which is 1 if it has no budget, and its surcharge. Decisions add that; risks leave it out.
  const std::vector<double>& budgets() const noexcept;
  const std::vector<double>& surcharges() const noexcept;

  /// Returns the action for one row, which is an item of actions().
  /// Throws std::invalid_argument too for any other number of rows.
  const Label& decide(MatrixView row) const;
  /// Returns that action's index in actions().
  std::size_t decide_index(MatrixView row) const;
  /// Writes that index for each of n rows.
  void decide_index(MatrixView rows, IndexOutput out, const Execution& execution = {}) const;
  /// Writes the n x K posteriors, which are NaN for a "nodata" row.
  void posteriors(MatrixView rows, RealOutput out, const Execution& execution = {}) const;
  /// Writes the n x A risks of the loss's actions, which are NaN for a "nodata" row.
  void risk(MatrixView rows, RealOutput out, const Execution& execution = {}) const;
  /// These do what the three above do, with each row's own priors or costs.
  void decide_index_given(MatrixView rows, const RowInputs& inputs, IndexOutput out,
                          const Execution& execution = {}) const;
  void posteriors_given(MatrixView rows, const RowInputs& inputs, RealOutput out,
                        const Execution& execution = {}) const;
  void risk_given(MatrixView rows, const RowInputs& inputs, RealOutput out,
                  const Execution& execution = {}) const;
  /// Writes, for each of n rows, decide_index's action and its risk. The risk is NaN for "outlier"
  /// and "nodata".
  void least_risk(MatrixView rows, IndexOutput actions, RealOutput risks,
                  const RowInputs& inputs = {}, const Execution& execution = {}) const;

 private:
  friend struct detail::Access;
  explicit Rule(std::shared_ptr<const detail::RuleState> state);
  std::shared_ptr<const detail::RuleState> state_;
};

}  // namespace fastbayes
