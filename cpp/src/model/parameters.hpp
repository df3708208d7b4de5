#pragma once

#include <cstddef>
#include <string>

#include "fastbayes/model.hpp"

namespace fastbayes::detail {

// Fills in defaults, sorts the ignored features and makes covariances exactly symmetric.
void check_parameters(ModelParameters& parameters);

// Drops all but these features, and puts them in this order.
void keep_features(ModelParameters& parameters, const std::vector<std::size_t>& features);

// For messages.
std::string covariance_name(const ModelParameters& parameters, std::size_t k);

}  // namespace fastbayes::detail
