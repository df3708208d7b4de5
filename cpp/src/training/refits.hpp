// Leave-one-out by estimating the model anew for each row, for the rows that have no closed form.
#pragma once

#include <cstddef>
#include <vector>

#include "estimation/accumulate.hpp"
#include "fastbayes/moments.hpp"
#include "model/state.hpp"
#include "support/sinks.hpp"

namespace fastbayes::detail {

// Writes the posteriors of these rows, each of which has weight. The other arguments are those of
// leave_one_out.
void refit_without_each(std::vector<std::size_t> rows, const ModelState& model,
                        const LabelledRows& data, const EstimateOptions& options,
                        const RealSink& out, const Execution& execution);

}  // namespace fastbayes::detail
