#pragma once

#include <string>
#include <vector>

namespace fastbayes::detail {

// How parameters were estimated. The vectors are empty for known parameters.
struct Provenance {
  std::vector<double> counts;
  std::vector<double> shrinkage;
  double pooling = 0.0;
  bool unbiased = false;
  std::vector<std::string> warnings;
};

}  // namespace fastbayes::detail
