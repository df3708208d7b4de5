// The sums that an encoding needs of all the rows, when it is learned from a sample.
//
// A sample is enough to place 16 knots. It is not enough for a category, whose rare levels it would
// miss, or to say that there are no gaps.
#pragma once

#include <cstddef>
#include <vector>

#include "model/encoder.hpp"
#include "support/aligned.hpp"
#include "training/column_rows.hpp"

namespace fastbayes::detail {

class Survey {
 public:
  // Starts a survey of no rows. The columns need only their levels.
  Survey(const EncoderParts& declared, std::size_t classes);

  void add(const Encoder& declared, const MatrixView& table, const std::vector<WeightedRow>& rows);

  bool has_gap() const { return totals[0] > 0.0; }
  // Returns each class's mean of each column, as K x d numbers. A class that has only gaps in a
  // column gets the mean of all classes.
  std::vector<double> class_means() const;
  // Returns rows that stand for all those of category j: one for each level, class and fold that
  // has any weight. A row's `number` is its level's place, and a gap's place comes after the last.
  std::vector<WeightedRow> tallies(std::size_t j) const;

  // Returns rows that stand for all those of numeric column j, and tell only where its gaps are. A
  // row's `number` is 1 for the gaps, and 0 for all the values.
  std::vector<WeightedRow> gap_tallies(std::size_t j) const;

  // The totals of two surveys add up to those of both sets of rows.
  Aligned<double> totals;

 private:
  // Each class has these three totals for each column.
  enum Total : unsigned char { weight_of_values, sum_of_values, weight_of_gaps };

  std::size_t total_at(std::size_t k, std::size_t j, Total total) const {
    return 1 + 3 * (k * columns_ + j) + total;
  }
  std::size_t tally_at(std::size_t j, std::size_t place, std::size_t k, std::size_t fold) const {
    return starts_[j] + 2 * ((place * classes_ + k) * encoding_folds + fold);
  }

  std::size_t classes_;
  std::size_t columns_;
  // The totals start with the count of gaps, and then have the three totals of each class and
  // column. The tallies follow, each with its weight and its held weight. Column j's tallies start
  // at starts_[j].
  std::vector<std::size_t> starts_;
};

}  // namespace fastbayes::detail
