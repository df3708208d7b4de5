// The moments of a table's raw columns, which a model with an encoding reports as its own.
#pragma once

#include <vector>

#include "estimation/accumulate.hpp"
#include "estimation/redundant.hpp"
#include "fastbayes/table.hpp"
#include "model/state.hpp"
#include "training/column_rows.hpp"

namespace fastbayes::detail {

struct ColumnMoments {
  // For each Gaussian, in the model's structure, and without pooling or shrinkage. The components
  // of a class all have the covariance that is left within them.
  std::vector<double> means;
  std::vector<double> covariances;
  // The columns that were redundant before they were encoded.
  Redundant redundant;
};

// A row-major copy of these rows of the table, whose gaps have their class's line of the values.
std::vector<double> with_gaps_as(const MatrixView& table, const std::vector<WeightedRow>& rows,
                                 const std::vector<double>& values);

// `model` was fitted to `features`, the encoded rows of the data. A gap counts as its class's mean.
// With the columns' sums over all the rows, the data are only a sample.
ColumnMoments column_moments_of(const ModelState& model, const LabelledRows& data,
                                const std::vector<WeightedRow>& rows, const MatrixView& features,
                                const TableOptions& options, const Execution& execution,
                                const Sums* of_all = nullptr);

}  // namespace fastbayes::detail
