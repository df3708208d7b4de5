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
  // Each Gaussian has a mean and a covariance in the model's structure, without pooling or
  // shrinkage. The components of a class all have the same covariance: the class's, less that
  // between their means.
  std::vector<double> means;
  std::vector<double> covariances;
  // These columns were redundant before they were encoded.
  Redundant redundant;
};

// Returns a row-major copy of the table, in which a gap in column j of a row of class k becomes
// values[k * d + j]. Rows that are not listed become zeros.
std::vector<double> with_gaps_as(const MatrixView& table, const std::vector<WeightedRow>& rows,
                                 const std::vector<double>& values);

// Returns the moments of the data's columns, where a gap counts as its class's mean. `model` was
// fitted to `features`, the encoded rows of the data. If the data are only a sample, `of_all` has
// the columns' sums over all the rows.
ColumnMoments column_moments_of(const ModelState& model, const LabelledRows& data,
                                const std::vector<WeightedRow>& rows, const MatrixView& features,
                                const TableOptions& options, const Execution& execution,
                                const Sums* of_all = nullptr);

}  // namespace fastbayes::detail
