// Finds what each level of a column says about the classes. A level is one of a category's values,
// or one of a curve's bends.
//
// Let p_k be class k's share of all the weight, n_lk its weight in level l, and n_l the weight of
// that level. The level's *evidence* is a vector with this entry for each class:
//
//   sqrt(p_k) ln[(n_lk + c p_k) / ((n_l + c) p_k)].
//
// That is the logarithm of how much likelier the level makes the class. Each level starts with c
// rows at the classes' own shares, so that a rare level says little. The features are the vector's
// coordinates on the principal directions of all levels' vectors, where level l has the weight n_l.
#pragma once

#include <cstddef>
#include <vector>

#include "training/column_rows.hpp"

namespace fastbayes::detail {

// One feature's value for each level. `whole` is learned from all the rows, and without_fold[f]
// from those outside fold f.
struct LevelValues {
  std::vector<double> whole;
  std::vector<std::vector<double>> without_fold;
};

class LevelEvidence {
 public:
  // `shares` are the classes' shares p, and must outlive this object.
  LevelEvidence(std::size_t levels, const std::vector<double>& shares);

  // Counts this part of a row in a level.
  void add(std::size_t level, const WeightedRow& row, double part = 1.0) {
    const std::size_t at = level * shares_.size() + row.class_index;
    counts_[at] += part * row.weight;
    held_[row.fold * counts_.size() + at] += part * row.held_weight;
  }

  // Returns the levels' coordinates on so many leading directions, of which there must be no more
  // than there are classes or levels.
  std::vector<LevelValues> leading(std::size_t directions) const;

 private:
  std::vector<double> counts_outside(std::size_t fold) const;
  std::vector<double> vectors_from(std::vector<double> counts) const;

  const std::vector<double>& shares_;
  // `counts_` has the weight of each level in each class. `held_` has such a table for each fold,
  // with the weight that belongs to that fold alone.
  std::vector<double> counts_;
  std::vector<double> held_;
};

}  // namespace fastbayes::detail
