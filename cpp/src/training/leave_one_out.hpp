// Finds each row's posteriors under the model of all the other rows. A row of weight above 1 leaves
// out only one unit of its weight.
#pragma once

#include "estimation/accumulate.hpp"
#include "fastbayes/moments.hpp"
#include "model/state.hpp"
#include "support/sinks.hpp"

namespace fastbayes::detail {

// Writes n x K posteriors. `model` is the fit of all the rows with these options, and the labels'
// codes are indices into its classes.
void leave_one_out(const ModelState& model, const LabelledRows& data,
                   const EstimateOptions& options, const RealSink& out, const Execution& execution);

}  // namespace fastbayes::detail
