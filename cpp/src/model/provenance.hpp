// Records how a model's parameters were estimated, which its p-values and warnings depend on.
#pragma once

#include <string>
#include <vector>

namespace fastbayes::detail {

// Beyond this shrinkage, a class's own covariance cannot be recovered from the model's.
constexpr double total_shrinkage = 1.0 - 1e-6;

// The vectors are empty for known parameters.
struct Provenance {
  std::vector<double> counts;
  std::vector<double> shrinkage;
  double pooling = 0.0;
  bool unbiased = false;
  std::vector<std::string> warnings;
  // This tells whether total shrinkage took away correlations that matter.
  bool hides_correlations = false;
  // This tells whether shrinkage was toward the identity.
  bool identity_target = false;
  // EM added this many rows' worth of its class's covariance to each component's.
  double prior_rows = 0.0;
  // The Gaussians were refined with this strength. It is 0 if they were not refined.
  double refinement = 0.0;
};

}  // namespace fastbayes::detail
