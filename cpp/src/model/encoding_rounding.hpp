// Estimates the rounding of an encoding in float32, for the exports.
#pragma once

#include "model/state.hpp"

namespace fastbayes::detail {

// Returns what rounding the raw rows and the knots to float32 adds to a typical row's log-odds,
// through the model's ranks and curves. It is infinite if float32 cannot hold a level, a knot or a
// slope.
double encoding_rounding(const ModelState& model);

}  // namespace fastbayes::detail
