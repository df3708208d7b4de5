// What a Rule holds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "fastbayes/rule.hpp"
#include "model/costs.hpp"

namespace fastbayes::detail {

// The rules for rows that lack certain features, within a budget of memory.
class MarginalRules {
 public:
  // `missing` is sorted.
  Rule get(const RuleState& whole, const std::vector<std::size_t>& missing);

 private:
  std::mutex mutex_;
  std::map<std::vector<std::size_t>, Rule> rules_;
};

struct RuleState {
  RuleState(const Model& given_model, const std::optional<Loss>& given_loss,
            const RuleOptions& given_options);

  std::int32_t outlier_index() const { return static_cast<std::int32_t>(costed_actions); }
  std::int32_t nodata_index() const { return static_cast<std::int32_t>(actions.size() - 1); }

  bool is_missing(double value) const;

  Model model;
  std::optional<Loss> loss;
  RuleOptions options;
  // The nodata value, or NaN, and the same after rounding to float32. Rows may have been float32
  // once, whatever they are now.
  double marker;
  double narrow_marker;
  std::vector<Label> actions;
  // The actions that the loss has.
  std::size_t costed_actions;
  // Nothing without a loss.
  std::optional<Costs> costs;
  // The squared distance beyond which a row is atypical of each class.
  Numbers outlier_limits;
  mutable MarginalRules marginals;
};

}  // namespace fastbayes::detail
