#pragma once

#include "estimation/sums.hpp"
#include "fastbayes/moments.hpp"

namespace fastbayes::detail {

void check_options(const EstimateOptions& options);
Model estimate(Sums sums, const EstimateOptions& options, const Execution& execution);

}  // namespace fastbayes::detail
