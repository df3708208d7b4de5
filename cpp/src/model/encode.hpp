// Applies an encoder to rows.
#pragma once

#include <cstddef>

#include "fastbayes/view.hpp"
#include "model/encoder.hpp"
#include "model/policy.hpp"

namespace fastbayes::detail {

// Feature f of a block's row i goes to item i * row_step + f * feature_step of the data.
struct FeatureSink {
  void* data;
  bool single;
  std::size_t row_step;
  std::size_t feature_step;

  MatrixView view(std::size_t rows, std::size_t features) const;
  FeatureSink from_row(std::size_t row) const;
};

// Throws unless the rows have the encoder's columns, in a type that can hold its levels.
void check_columns(const Encoder& encoder, const MatrixView& rows);

// Encodes `count` rows from `first` on, and allocates nothing. A value that the policy, if there is
// one, takes for missing makes all its column's features NaN. The first bad row throws
// NonFiniteError or RowInputError.
void encode(const Encoder& encoder, const Policy* policy, const MatrixView& rows, std::size_t first,
            std::size_t count, const FeatureSink& out);

// Throws as encode() would for this number in column j of that row.
void check_cell(const Encoder& encoder, std::size_t row, std::size_t j, double value);

}  // namespace fastbayes::detail
