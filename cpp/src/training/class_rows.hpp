#pragma once

#include <cstddef>
#include <vector>

#include "estimation/accumulate.hpp"

namespace fastbayes::detail {

// The rows of one class that have weight.
struct ClassRows {
  const LabelledRows* data;
  std::vector<std::size_t> rows = {};
  double weight = 0.0;
};

}  // namespace fastbayes::detail
