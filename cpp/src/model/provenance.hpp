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
  // Whether total shrinkage took away correlations that matter.
  bool hides_correlations = false;
  // Whether shrinkage was toward the identity.
  bool identity_target = false;
  // The rows' worth of its class's covariance that EM added to each component's.
  double prior_rows = 0.0;
  // The strength with which the Gaussians were refined, or 0 if they were not.
  double refinement = 0.0;
};

}  // namespace fastbayes::detail
