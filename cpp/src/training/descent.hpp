// Minimises a function by limited-memory BFGS. It is meant for a costly function that can be
// evaluated a few hundred times at most.
#pragma once

#include <functional>
#include <vector>

namespace fastbayes::detail {

// What the function gives at one point.
struct Slope {
  double value;
  std::vector<double> gradient;
  // This is a guess at the Hessian's diagonal, and must be positive.
  std::vector<double> curvature;
};

// Returns the point that it reaches from `point`. It stops after `most_steps`, or where the slope
// promises that a step gains no more than `tolerance`. No step moves a coordinate by over 1.
std::vector<double> descend(const std::function<Slope(const std::vector<double>&)>& function,
                            std::vector<double> point, double tolerance, int most_steps = 100);

}  // namespace fastbayes::detail
