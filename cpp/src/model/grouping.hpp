// Turns a model's classes into the components of larger classes, and back.
#pragma once

#include <vector>

#include "model/state.hpp"

namespace fastbayes::detail {

// Each class gives its components to one of the new classes, in proportion to its prior.
SharedModel grouped(const ModelState& model, const std::vector<ClassGroup>& groups);

// Returns the plain model whose classes are the components.
SharedModel ungrouped(const ModelState& model);

}  // namespace fastbayes::detail
