// Finds the sums of one batch of labelled rows.
#pragma once

#include <string>
#include <vector>

#include "estimation/sums.hpp"
#include "fastbayes/execution.hpp"
#include "fastbayes/label.hpp"
#include "fastbayes/view.hpp"

namespace fastbayes::detail {

struct LabelledRows {
  MatrixView rows;
  const LabelColumn& labels;
  // The weights are empty if all are 1.
  Span<const double> weights;

  double weight_of(std::size_t row) const { return weights.empty() ? 1.0 : weights[row]; }
};

// Throws unless there is a label for each row, and the weights are usable.
void check_batch(const LabelledRows& batch);

// Returns each row's place among these classes. It is 0 for a row without weight, whatever its
// label.
std::vector<std::uint32_t> class_indices(const LabelledRows& batch,
                                         const std::vector<Label>& classes);

// The feature names may be empty.
Sums accumulate(const LabelledRows& batch, Structure structure,
                const std::vector<std::string>& feature_names, const Execution& execution);

}  // namespace fastbayes::detail
