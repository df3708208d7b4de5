// A policy is how a rule turns one model's odds into actions. It knows actions by index alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "fastbayes/rule.hpp"
#include "model/costs.hpp"
#include "model/state.hpp"

namespace fastbayes::detail {

// These return the nodata value, or NaN, and what a row holds for that if it was once float32.
double marker_of(const RuleOptions& options);
double narrowed_marker(double marker);

struct Policy {
  // Without costs, the policy is that of least error.
  Policy(std::size_t classes, std::shared_ptr<const Costs> given_costs,
         const RuleOptions& given_options);

  // Sets what depends on the Gaussians of the model that scores, which may be a marginal of the
  // whole.
  void fit_to(const ModelState& model, const ModelState& whole);

  bool finds_outliers() const { return options.outlier_level || options.outlier_distance; }
  std::size_t action_count() const {
    return costed_actions + (finds_outliers() ? 1 : 0) + (options.nodata ? 1 : 0);
  }
  std::int32_t outlier_index() const { return static_cast<std::int32_t>(costed_actions); }
  std::int32_t nodata_index() const { return static_cast<std::int32_t>(action_count() - 1); }
  bool is_missing(double value) const;

  std::shared_ptr<const Costs> costs;
  RuleOptions options;
  // This counts the actions of the loss. Those for outliers and nodata come after them.
  std::size_t costed_actions;
  // These are the nodata value, or NaN, and the same after rounding to float32. Rows may have been
  // float32 once, whatever their type is here.
  double marker;
  double narrow_marker;
  // A row is atypical of each Gaussian beyond this squared distance. It is negative for one without
  // a share.
  Numbers outlier_limits;
};

}  // namespace fastbayes::detail
