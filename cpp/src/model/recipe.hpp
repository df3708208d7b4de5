// Writes out a model and a policy for the exports.
#pragma once

#include "fastbayes/recipe.hpp"
#include "model/policy.hpp"
#include "model/state.hpp"

namespace fastbayes::detail {

internal::Recipe make_recipe(const ModelState& model, const Policy& policy, bool is_narrow);

}  // namespace fastbayes::detail
