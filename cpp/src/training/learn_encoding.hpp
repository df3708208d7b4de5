// Learns an encoding from labelled rows, and encodes those same rows for a fit.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "estimation/accumulate.hpp"
#include "fastbayes/internal.hpp"
#include "fastbayes/table.hpp"
#include "training/column_rows.hpp"
#include "training/survey.hpp"

namespace fastbayes::detail {

// Returns the sorted labels of the rows that have weight. Throws if there is none.
std::vector<Label> classes_with_weight(const LabelledRows& data);
// Returns the rows that have weight, which are not yet dealt into folds.
std::vector<WeightedRow> weighted_rows(const LabelledRows& data, const std::vector<Label>& classes);
// Returns the options' `d` columns, with their levels and no features. Throws if the levels would
// take too much memory.
EncoderParts declared_columns(const TableOptions& options, std::size_t d, std::size_t classes);
// Throws for the first bad row. Returns whether any row has a gap.
bool check_training_rows(const Encoder& declared, const MatrixView& table,
                         const std::vector<WeightedRow>& rows, const Execution& execution);

class LearnedEncoding {
 public:
  // The data must outlive this object. Rows without weight may hold anything. If there is a survey
  // of all the rows, the data are only a sample.
  LearnedEncoding(const LabelledRows& data, const TableOptions& options, const Execution& execution,
                  const Survey* survey = nullptr);

  // Returns the encoder that the model keeps, which is learned from all the rows that have weight.
  EncoderParts encoder() const { return encoder_without(encoding_folds); }
  // Returns, for each fold, the encoder that is learned without it.
  std::vector<EncoderParts> fold_encoders() const;
  // Returns a distinct name for each encoded feature.
  std::vector<std::string> feature_names() const;
  const std::vector<WeightedRow>& rows() const { return rows_; }

  // A row with weight is encoded by maps that were learned without its fold. A row without weight
  // gets zeros if such rows are ignored, and is encoded as a new row if they are held out.
  enum class Weightless : unsigned char { ignored, held_out };
  internal::EncodedRows encoded_rows(Weightless weightless, const Execution& execution) const;

 private:
  void learn_columns(const Survey* survey, const Execution& execution);
  // A fold past the last one leaves out no rows.
  EncoderParts encoder_without(std::size_t fold) const;

  const LabelledRows& data_;
  std::vector<WeightedRow> rows_;
  std::vector<double> shares_;
  // This is what the caller declared. Its columns have their levels, and no features.
  EncoderParts given_;
  std::vector<LearnedColumn> columns_;
};

}  // namespace fastbayes::detail
