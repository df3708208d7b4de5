// One pass of EM over the rows: each block's responsibilities go straight into the components'
// sums.
#pragma once

#include <vector>

#include "training/class_rows.hpp"
#include "training/question.hpp"

namespace fastbayes::detail {

// The sums are labelled by the components' indices, and those that got no rows are absent. The
// totals are the classes' log-likelihoods, up to a constant.
PassSums expect_in_own_class(const std::vector<ClassRows>& classes, const Question& question,
                             const Execution& execution);

}  // namespace fastbayes::detail
