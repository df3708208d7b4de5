// Applies Bayes' rule to likelihoods that come from anywhere, without a Model.
#pragma once

#include <vector>

#include "fastbayes/execution.hpp"
#include "fastbayes/export.hpp"
#include "fastbayes/view.hpp"

namespace fastbayes {

/// Writes the n x K posteriors P(k) L(k) / sum_j P(j) L(j), from n x K likelihoods L and K priors
/// P. If `priors` is empty, they are equal.
/// Throws std::invalid_argument for wrong sizes, invalid priors, a likelihood that is negative or
/// not finite, or a row that is impossible in every class.
FASTBAYES_API void posterior(MatrixView likelihoods, std::vector<double> priors, RealOutput out,
                             const Execution& execution = {});

/// Does the same from the logarithms of the likelihoods, of which some may be minus infinity. The
/// priors and the result are not logarithms.
/// Throws as posterior does.
FASTBAYES_API void posterior_from_logs(MatrixView log_likelihoods, std::vector<double> priors,
                                       RealOutput out, const Execution& execution = {});

}  // namespace fastbayes
