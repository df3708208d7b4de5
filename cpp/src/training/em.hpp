// Splits each class of a fitted model into a mixture of Gaussians, by expectation-maximisation
// (EM).
#pragma once

#include "estimation/accumulate.hpp"
#include "fastbayes/mixture.hpp"
#include "model/state.hpp"
#include "training/training_set.hpp"

namespace fastbayes::detail {

// Throws if an option is out of its range.
void check_options(const MixtureOptions& options);

// Returns the most components that class k can get, if its rows have this weight.
std::size_t components_granted(const MixtureOptions& options, std::size_t k, double weight);

// Returns the mixture, where `plain` is the fit of the same rows. With `over_all`, the data are
// only a sample, as TrainingSet describes.
SharedModel fit_mixture(const ModelState& plain, const LabelledRows& data,
                        const MixtureOptions& options, const Execution& execution,
                        const Expect& over_all = nullptr);

}  // namespace fastbayes::detail
