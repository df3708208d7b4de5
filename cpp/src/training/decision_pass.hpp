// One pass of refinement over the rows: the loss of their posteriors, and the sums for its slope.
//
// A row of class y has the loss -ln(P(y | x) + 1e-12), where its own class's log-odds are first
// lowered by a margin. The loss falls as the scores of y's components rise, and as the others'
// fall. The size of that slope is the row's *pull* on a component.
#pragma once

#include <cstddef>
#include <vector>

#include "training/class_rows.hpp"
#include "training/question.hpp"

namespace fastbayes::detail {

// Where things are in the totals of such a pass. The loss comes first. Each component then has two
// sets of sums, weighted by the pulls: one of its own class's rows, and one of its rivals'.
class PullLayout {
 public:
  explicit PullLayout(const Question& question);

  enum class Side : unsigned char { own, rival };
  std::size_t size() const { return weight(components_, Side::own); }
  std::size_t weight(std::size_t m, Side side) const {
    return step_rows + (2 * m + static_cast<std::size_t>(side)) * numbers_in_set_;
  }
  // These two are sums of g and of g g', where g is a row less the component's mean.
  std::size_t deviations(std::size_t m, Side side) const { return weight(m, side) + step_rows; }
  std::size_t scatter(std::size_t m, Side side) const {
    return deviations(m, side) + products.stride();
  }

  const ScatterLayout products;

 private:
  std::size_t components_;
  std::size_t numbers_in_set_;
};

PassSums expect_in_all_classes(const std::vector<ClassRows>& classes, const Question& question,
                               const Execution& execution);

}  // namespace fastbayes::detail
