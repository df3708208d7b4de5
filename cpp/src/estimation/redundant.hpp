// Features that tell nothing which the others do not.
#pragma once

#include <cstddef>
#include <vector>

#include "estimation/spread.hpp"

namespace fastbayes::detail {

struct Redundant {
  // Over all rows.
  std::vector<std::size_t> constant;
  // Exact combinations of earlier features, over all rows. For full covariances only.
  std::vector<std::size_t> dependent;
};

Redundant find_redundant(const Spread& spread, bool constant_alone);

}  // namespace fastbayes::detail
