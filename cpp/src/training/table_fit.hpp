// From a raw table to a model with an encoding.
#pragma once

#include "estimation/accumulate.hpp"
#include "fastbayes/table.hpp"
#include "model/state.hpp"

namespace fastbayes::detail {

SharedModel fit_table(const LabelledRows& data, const TableOptions& options,
                      const Execution& execution);

}  // namespace fastbayes::detail
