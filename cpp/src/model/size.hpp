// Counts the numbers that a model reads to decide a row.
#pragma once

#include <cstddef>

#include "model/state.hpp"

namespace fastbayes::detail {

// A shared covariance makes each Gaussian's score linear. Otherwise each has a mean, the factor of
// its covariance and an offset. Classes that are mixtures have offsets of their own.
std::size_t count_gaussian_parameters(Structure structure, std::size_t features,
                                      std::size_t gaussians, std::size_t classes);

// Counts the knots and numeric levels, the values at those, and the values for gaps.
std::size_t count_encoder_parameters(const EncoderParts& encoder);

std::size_t count_parameters(const ModelState& model);

}  // namespace fastbayes::detail
