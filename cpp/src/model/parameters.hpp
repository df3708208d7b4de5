// Checks and edits a model's parameters, before they are factored.
#pragma once

#include <cstddef>
#include <string>

#include "fastbayes/model.hpp"

namespace fastbayes::detail {

// Throws unless the parameters fit together and are finite. It also fills in defaults, sorts the
// ignored features and makes covariances exactly symmetric.
void check_parameters(ModelParameters& parameters);

// Drops all but these features, and puts them in this order.
void keep_features(ModelParameters& parameters, const std::vector<std::size_t>& features);

// Names covariance k for a message.
std::string covariance_name(const ModelParameters& parameters, std::size_t k);

}  // namespace fastbayes::detail
