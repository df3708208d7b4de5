// Mixture classes by expectation-maximisation.
#pragma once

#include "estimation/accumulate.hpp"
#include "fastbayes/mixture.hpp"
#include "model/state.hpp"
#include "training/training_set.hpp"

namespace fastbayes::detail {

void check_options(const MixtureOptions& options);

// The most that class k can get, if its rows have this weight.
std::size_t components_granted(const MixtureOptions& options, std::size_t k, double weight);

// With `over_all`, the data are only a sample, as TrainingSet describes.
SharedModel fit_mixture(const ModelState& plain, const LabelledRows& data,
                        const MixtureOptions& options, const Execution& execution,
                        const Expect& over_all = nullptr);

}  // namespace fastbayes::detail
