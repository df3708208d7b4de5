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

  // From all the rows that have weight.
  EncoderParts encoder() const { return encoder_without(encoding_folds); }
  // They are distinct.
  std::vector<std::string> feature_names() const;
  const std::vector<WeightedRow>& rows() const { return rows_; }

  // A row with weight takes what was learned from labels from the other folds. A row without gets
  // zeros, unless it is held out: then it is encoded as a new row that may have gaps.
  enum class Weightless : unsigned char { ignored, held_out };
  internal::EncodedRows encoded_rows(Weightless weightless, const Execution& execution) const;

 private:
  void learn_columns(const Execution& execution);
  EncoderParts encoder_without(std::size_t fold) const;

  const LabelledRows& data_;
  std::vector<WeightedRow> rows_;
  std::vector<double> shares_;
  // Its columns have their levels, and no features.
  EncoderParts given_;
  std::vector<LearnedColumn> columns_;
};

}  // namespace fastbayes::detail
