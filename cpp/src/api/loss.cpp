// Checks a Loss, and weighs posteriors that the caller brings, one row at a time.
#include "fastbayes/loss.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "api/access.hpp"
#include "fastbayes/internal.hpp"
#include "model/costs.hpp"
#include "scoring/row_inputs.hpp"
#include "support/checks.hpp"
#include "support/probability_rows.hpp"

namespace fastbayes {

using detail::check_loss_size;
using detail::fail;
using std::size_t;

namespace {

// A row of posteriors may miss 1 by this much, which allows for probabilities that were printed to
// three places or held in float16.
constexpr double posterior_sum_tolerance = 1e-2;

// Checks each row, and calls body(row, posteriors, room). The room has a number for each action,
// two for each class, and a panel's worth more, which is enough for each way of weighing it.
template <class Body>
void for_each_posterior_row(const Loss& loss, MatrixView posteriors, const Execution& execution,
                            Body body) {
  const size_t classes = loss.n_classes();
  if (posteriors.columns() != classes) {
    fail("the posteriors have ", posteriors.columns(), " columns, but the loss has ", classes,
         " classes");
  }
  detail::for_each_probability_row(
      posteriors, "posteriors", loss.n_actions() + 2 * classes + detail::panel_rows, execution,
      [&](size_t row, const double* values, double* room) {
        const double sum = std::accumulate(values, values + classes, 0.0);
        if (std::abs(sum - 1.0) > posterior_sum_tolerance) {
          fail("the posteriors of row ", row, " sum to ", sum, ", not 1; divide them by their sum");
        }
        body(row, values, room);
      });
}

// Does the same, and also checks each row's own costs.
template <class Body>
void for_each_costed_row(const Loss& loss, MatrixView posteriors, const CostsView& costs,
                         const Execution& execution, Body body) {
  detail::check_costs_shape(costs, posteriors.rows(), loss.n_actions(), loss.n_classes());
  const std::vector<Label> classes =
      loss.classes().empty() ? detail::numbered_labels(loss.n_classes()) : loss.classes();
  for_each_posterior_row(loss, posteriors, execution,
                         [&](size_t row, const double* values, double* room) {
                           detail::check_row_costs(costs, classes, row, room);
                           body(row, values, room);
                         });
}

}  // namespace

Loss::Loss(MatrixView costs, LossRows rows, std::vector<Label> actions, std::vector<Label> classes)
    : actions_(std::move(actions)),
      classes_(std::move(classes)),
      packed_(std::make_shared<detail::Lazy<detail::Costs>>()) {
  if (rows == LossRows::classes) {
    costs = MatrixView(costs.data(), costs.type(), costs.columns(), costs.rows(),
                       costs.column_bytes(), costs.row_bytes());
  }
  const size_t action_count = costs.rows();
  n_classes_ = costs.columns();
  check_loss_size(action_count, n_classes_);
  if (!classes_.empty() && classes_.size() != n_classes_) {
    fail("there are ", classes_.size(), " class labels, but the loss has ", n_classes_,
         " classes; check what its rows stand for");
  }
  if (actions_.empty()) {
    actions_ = action_count == n_classes_ ? classes_ : detail::numbered_labels(action_count);
  } else if (actions_.size() != action_count) {
    fail("there are ", actions_.size(), " action labels, but the loss has ", action_count,
         " actions; check what its rows stand for");
  }
  detail::check_classes(classes_);
  detail::check_distinct(actions_, "actions");

  costs_.resize(action_count * n_classes_);
  for (size_t a = 0; a < action_count; ++a) {
    detail::read_row(costs, a, &costs_[a * n_classes_]);
    for (size_t k = 0; k < n_classes_; ++k) {
      const double cost = costs_[a * n_classes_ + k];
      if (std::abs(cost) <= detail::max_magnitude) continue;
      fail("the loss of action ", actions_.empty() ? Label(a) : actions_[a], " for class ",
           classes_.empty() ? Label(k) : classes_[k], " is ", cost,
           "; losses must be finite, and within 1e300");
    }
  }
}

Loss Loss::zero_one(std::vector<Label> classes, std::optional<double> reject) {
  const size_t count = classes.size();
  std::vector<Label> actions = classes;
  if (reject) {
    if (std::count(classes.begin(), classes.end(), Label("reject")) != 0) {
      fail("'reject' is already the label of a class; rename that one");
    }
    actions.emplace_back("reject");
  }
  check_loss_size(actions.size(), count);
  std::vector<double> costs(count * count, 1.0);
  for (size_t k = 0; k < count; ++k) costs[k * (count + 1)] = 0.0;
  costs.resize(actions.size() * count, reject.value_or(0.0));
  return {MatrixView(costs, count), LossRows::actions, std::move(actions), std::move(classes)};
}

std::shared_ptr<const detail::Costs> Loss::packed() const {
  return {packed_, &packed_->get([this] { return detail::Costs(costs_, n_classes_); })};
}

void Loss::risk(MatrixView posteriors, RealOutput out, const Execution& execution) const {
  const detail::RealSink sink = detail::Access::sink(out);
  const size_t actions = n_actions();
  detail::check_output(sink, posteriors.rows(), actions);
  for_each_posterior_row(
      *this, posteriors, execution, [&](size_t row, const double* values, double* risks) {
        for (size_t a = 0; a < actions; ++a) {
          risks[a] = std::inner_product(values, values + n_classes_, &costs_[a * n_classes_], 0.0);
        }
        detail::write_reals(sink, row * actions, risks, actions);
      });
}

void Loss::decide_index(MatrixView posteriors, IndexOutput out, const Execution& execution) const {
  const detail::IndexSink sink = detail::Access::sink(out);
  const size_t actions = n_actions();
  detail::check_output(sink, posteriors.rows(), actions);
  const detail::Costs& costs = *packed();
  for_each_posterior_row(
      *this, posteriors, execution, [&](size_t row, const double* values, double* room) {
        // Sums of the other posteriors could round apart where these tie.
        const auto best = static_cast<std::int32_t>(
            costs.least_error
                ? static_cast<size_t>(std::max_element(values, values + n_classes_) - values)
                : costs.best_action(values, nullptr, room));
        detail::write_indices(sink, row, &best, 1);
      });
}

void internal::risk_given(const Loss& loss, MatrixView posteriors, const CostsView& costs,
                          RealOutput out, const Execution& execution) {
  const detail::RealSink sink = detail::Access::sink(out);
  detail::check_output(sink, posteriors.rows(), costs.actions);
  for_each_costed_row(loss, posteriors, costs, execution,
                      [&](size_t row, const double* values, double* risks) {
                        detail::weigh_costs(costs, row, values, risks, risks + costs.actions);
                        detail::write_reals(sink, row * costs.actions, risks, costs.actions);
                      });
}

void internal::decide_index_given(const Loss& loss, MatrixView posteriors, const CostsView& costs,
                                  IndexOutput out, const Execution& execution) {
  const detail::IndexSink sink = detail::Access::sink(out);
  detail::check_output(sink, posteriors.rows(), costs.actions);
  for_each_costed_row(
      loss, posteriors, costs, execution, [&](size_t row, const double* values, double* room) {
        const std::optional<size_t> clear = detail::clear_best_action(costs, {}, row, values, room);
        const auto best = static_cast<std::int32_t>(
            clear ? *clear : detail::settle_best_action(costs, {}, row, values, nullptr));
        detail::write_indices(sink, row, &best, 1);
      });
}

}  // namespace fastbayes
