// Mixture classes by expectation-maximisation.
#pragma once

#include "estimation/accumulate.hpp"
#include "fastbayes/mixture.hpp"
#include "model/state.hpp"

namespace fastbayes::detail {

void check_options(const MixtureOptions& options);

SharedModel fit_mixture(const ModelState& plain, const LabelledRows& data,
                        const MixtureOptions& options, const Execution& execution);

}  // namespace fastbayes::detail
