// Limited-memory BFGS, for a few hundred evaluations of a costly function at most.
#pragma once

#include <functional>
#include <vector>

namespace fastbayes::detail {

struct Slope {
  double value;
  std::vector<double> gradient;
  // A positive guess at the Hessian's diagonal.
  std::vector<double> curvature;
};

// Stops after `most_steps`, or where a step promises to gain less than `tolerance`. No step moves a
// coordinate by over 1.
std::vector<double> descend(const std::function<Slope(const std::vector<double>&)>& function,
                            std::vector<double> point, double tolerance, int most_steps = 100);

}  // namespace fastbayes::detail
