// How a rule turns one model's odds into actions. It knows actions by index alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "fastbayes/rule.hpp"
#include "model/costs.hpp"
#include "model/state.hpp"

namespace fastbayes::detail {

// The nodata value, or NaN, and what a row holds for that if it was once float32.
double marker_of(const RuleOptions& options);
double narrowed_marker(double marker);

struct Policy {
  // Without costs, that of least error.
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
  // The actions that the loss has.
  std::size_t costed_actions;
  // The nodata value, or NaN, and the same after rounding to float32. Rows may have been float32
  // once, whatever they are now.
  double marker;
  double narrow_marker;
  // The squared distance beyond which a row is atypical of each Gaussian. It is negative for one
  // without a share.
  Numbers outlier_limits;
};

}  // namespace fastbayes::detail
