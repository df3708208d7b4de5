// Splits each row's log-odds of two classes into a share for each column, for Model::explain. It is
// a pass of its own over the rows, since no scorer keeps a column's part of a score.
#pragma once

#include <cstddef>

#include "fastbayes/execution.hpp"
#include "fastbayes/view.hpp"
#include "model/state.hpp"
#include "support/sinks.hpp"

namespace fastbayes::detail {

void explain(const ModelState& model, std::size_t first_class, std::size_t second_class,
             const MatrixView& rows, const RealSink& out, const Execution& execution);

}  // namespace fastbayes::detail
