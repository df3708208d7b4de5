// Each row's posteriors under the model of all other rows.
#pragma once

#include "estimation/accumulate.hpp"
#include "fastbayes/moments.hpp"
#include "model/state.hpp"
#include "support/sinks.hpp"

namespace fastbayes::detail {

// `model` is the fit of all the rows with these options, and its classes are the rows' labels.
void leave_one_out(const ModelState& model, const LabelledRows& data,
                   const EstimateOptions& options, const RealSink& out, const Execution& execution);

}  // namespace fastbayes::detail
