// From a raw table to a model with an encoding.
#pragma once

#include <functional>

#include "estimation/accumulate.hpp"
#include "fastbayes/table.hpp"
#include "model/state.hpp"
#include "training/block_pass.hpp"

namespace fastbayes::detail {

SharedModel fit_table(const LabelledRows& data, const TableOptions& options,
                      const Execution& execution);

// Gives the merged sums of all the blocks.
using OverAllBlocks = std::function<PassSums(const BlockRequest&)>;

// The same fit, of rows that lie in blocks elsewhere. The sample gives EM its start, and the
// numeric columns their maps. It must have rows of every class.
SharedModel fit_in_passes(const LabelledRows& sample, const TableOptions& options, bool encodes,
                          const OverAllBlocks& run_pass, const Execution& execution);

}  // namespace fastbayes::detail
