// Finds the features that tell nothing which the others do not.
#pragma once

#include <cstddef>
#include <vector>

#include "estimation/spread.hpp"

namespace fastbayes::detail {

struct Redundant {
  // These features are constant over all rows.
  std::vector<std::size_t> constant;
  // These are exact combinations of earlier features, over all rows. Only full covariances have
  // any.
  std::vector<std::size_t> dependent;
};

// Both lists are sorted. With `constant_alone`, the costly search for combinations is skipped.
Redundant find_redundant(const Spread& spread, bool constant_alone);

}  // namespace fastbayes::detail
