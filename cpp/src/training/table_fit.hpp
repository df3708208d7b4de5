// Fits a model with an encoding to a raw table, or any model to rows that lie in blocks elsewhere.
#pragma once

#include <functional>

#include "estimation/accumulate.hpp"
#include "fastbayes/table.hpp"
#include "model/state.hpp"
#include "training/block_pass.hpp"

namespace fastbayes::detail {

// Learns the encoding and fits the encoded rows, with a mixture and refinement if they are asked
// for.
SharedModel fit_table(const LabelledRows& data, const TableOptions& options,
                      const Execution& execution);

// A function that sends a request to all the blocks, and returns their merged sums.
using OverAllBlocks = std::function<PassSums(const BlockRequest&)>;

// Makes the same fit to rows that lie in blocks elsewhere, with an encoding only if it `encodes`.
// The sample gives EM its start, and the numeric columns their maps. It must have rows of every
// class.
SharedModel fit_in_passes(const LabelledRows& sample, const TableOptions& options, bool encodes,
                          const OverAllBlocks& run_pass, const Execution& execution);

}  // namespace fastbayes::detail
