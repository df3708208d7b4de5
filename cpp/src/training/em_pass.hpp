// One pass of EM over the rows. A row's *responsibilities* are the probabilities that it came from
// each component of its class. Those of a block go straight into the components' sums, so they are
// never stored for all rows.
#pragma once

#include <vector>

#include "training/class_rows.hpp"
#include "training/question.hpp"

namespace fastbayes::detail {

// Returns each component's weight, mean and scatter, labelled by the component's index. Components
// that got no rows are absent. The totals are the classes' log-likelihoods, up to a constant.
PassSums expect_in_own_class(const std::vector<ClassRows>& classes, const Question& question,
                             const Execution& execution);

}  // namespace fastbayes::detail
