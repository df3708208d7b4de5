// Learning an encoding from labelled rows, and encoding those same rows for a fit.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "estimation/accumulate.hpp"
#include "fastbayes/internal.hpp"
#include "fastbayes/table.hpp"
#include "training/column_rows.hpp"

namespace fastbayes::detail {

class LearnedEncoding {
 public:
  // The data must outlive it. Rows without weight may hold anything.
  LearnedEncoding(const LabelledRows& data, const TableOptions& options,
                  const Execution& execution);

  // The encoder that the model keeps, which is learned from all the rows that have weight.
  EncoderParts encoder() const { return encoder_without(encoding_folds); }
  // A distinct name for each encoded feature.
  std::vector<std::string> feature_names() const;
  const std::vector<WeightedRow>& rows() const { return rows_; }

  // A row with weight is encoded by maps that were learned without its fold. A row without weight
  // gets zeros if such rows are ignored, and is encoded as a new row if they are held out.
  enum class Weightless : unsigned char { ignored, held_out };
  internal::EncodedRows encoded_rows(Weightless weightless, const Execution& execution) const;

 private:
  void learn_columns(const Execution& execution);
  EncoderParts encoder_without(std::size_t fold) const;

  const LabelledRows& data_;
  std::vector<WeightedRow> rows_;
  std::vector<double> shares_;
  // What the caller declared. Its columns have their levels, and no features.
  EncoderParts given_;
  std::vector<LearnedColumn> columns_;
};

}  // namespace fastbayes::detail
