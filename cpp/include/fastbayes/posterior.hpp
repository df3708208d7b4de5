#pragma once

#include <vector>

#include "fastbayes/execution.hpp"
#include "fastbayes/export.hpp"
#include "fastbayes/view.hpp"

namespace fastbayes {

/// Bayes' rule on plain numbers: n x K posteriors from n x K likelihoods. Empty priors are equal.
FASTBAYES_API void posterior(MatrixView likelihoods, std::vector<double> priors, RealOutput out,
                             const Execution& execution = {});

/// The same from their logarithms, of which some may be minus infinity. The priors and the result
/// are not logarithms.
FASTBAYES_API void posterior_from_logs(MatrixView log_likelihoods, std::vector<double> priors,
                                       RealOutput out, const Execution& execution = {});

}  // namespace fastbayes
