#pragma once

#include <vector>

#include "fastbayes/execution.hpp"
#include "fastbayes/export.hpp"
#include "fastbayes/view.hpp"

namespace fastbayes {

/// Bayes' rule on plain numbers: n x K posteriors from n x K likelihoods. Empty priors are equal.
/// Throws std::invalid_argument for wrong sizes, invalid priors, a likelihood that is negative or
/// not finite, or a row that is impossible in every class.
FASTBAYES_API void posterior(MatrixView likelihoods, std::vector<double> priors, RealOutput out,
                             const Execution& execution = {});

/// The same from their logarithms, of which some may be minus infinity. The priors and the result
/// are not logarithms.
/// Throws as posterior does.
FASTBAYES_API void posterior_from_logs(MatrixView log_likelihoods, std::vector<double> priors,
                                       RealOutput out, const Execution& execution = {});

}  // namespace fastbayes
