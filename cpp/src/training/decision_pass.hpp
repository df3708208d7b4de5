// One pass of refinement over the rows, which finds the loss of their posteriors and the sums for
// its gradient.
//
// A row x of class y has the loss -ln(P(y | x) + least_posterior), where the log-odds of y are
// first lowered by a margin. The row's *pull* on class k is the rate at which that loss falls as
// the log-odds of k rise:
//
//   pull_k = ([k = y] - P(k | x)) P(y | x) / (P(y | x) + least_posterior).
//
// So it is positive on the row's own class, and negative on its *rivals*. A class's components
// share its pull by their *responsibilities*, the probabilities that the row came from each.
#pragma once

#include <cstddef>
#include <vector>

#include "training/class_rows.hpp"
#include "training/question.hpp"

namespace fastbayes::detail {

// Says where each sum is in the totals of such a pass. The loss comes first. Each component then
// has two sets of sums, one over its own class's rows and one over its rivals', in which a row
// counts with its weight times the size of its pull. The sets are kept apart because the kernel
// takes the root of a weight, and because the gradient needs their difference and the curvature
// their sum.
class PullLayout {
 public:
  explicit PullLayout(const Question& question);

  enum class Side : unsigned char { own, rival };
  std::size_t size() const { return weight(components_, Side::own); }
  std::size_t weight(std::size_t m, Side side) const {
    return step_rows + (2 * m + static_cast<std::size_t>(side)) * numbers_in_set_;
  }
  // These two locate the sums of g and of g g', where g is a row's deviation from the component's
  // mean.
  std::size_t deviations(std::size_t m, Side side) const { return weight(m, side) + step_rows; }
  std::size_t scatter(std::size_t m, Side side) const {
    return deviations(m, side) + products.stride();
  }

  const ScatterLayout products;

 private:
  std::size_t components_;
  std::size_t numbers_in_set_;
};

// Returns totals as PullLayout describes them, and no moments.
PassSums expect_in_all_classes(const std::vector<ClassRows>& classes, const Question& question,
                               const Execution& execution);

}  // namespace fastbayes::detail
