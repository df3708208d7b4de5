// What each level of a column says about the classes. A level is a category's, or a curve's knot.
#pragma once

#include <cstddef>
#include <vector>

#include "training/column_rows.hpp"

namespace fastbayes::detail {

// A value for each level: from all rows, and from those outside each fold.
struct LevelValues {
  std::vector<double> whole;
  std::vector<std::vector<double>> without_fold;
};

class LevelEvidence {
 public:
  // `shares` are the classes', and must outlive it.
  LevelEvidence(std::size_t levels, const std::vector<double>& shares);

  // Counts this part of a row in a level.
  void add(std::size_t level, const WeightedRow& row, double part = 1.0) {
    const std::size_t at = level * shares_.size() + row.class_index;
    counts_[at] += part * row.weight;
    held_[row.fold * counts_.size() + at] += part * row.held_weight;
  }

  // With shares p and counts n, level l has the vector sqrt(p_k) ln[(n_lk + 20 p_k) / ((n_l + 20)
  // p_k)] over the classes k. These are its coordinates on the leading directions of all such
  // vectors, of which there must be no more than there are classes or levels.
  std::vector<LevelValues> leading(std::size_t directions) const;

 private:
  std::vector<double> counts_outside(std::size_t fold) const;
  std::vector<double> vectors_from(std::vector<double> counts) const;

  const std::vector<double>& shares_;
  // The first has the weight of each level in each class. The second has such a table for each
  // fold, of the weight that belongs to that fold alone.
  std::vector<double> counts_;
  std::vector<double> held_;
};

}  // namespace fastbayes::detail
