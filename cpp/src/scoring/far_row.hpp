// Rows so far from the classes that squared distances overflow, or drown their differences.
// Whitened vectors are scaled by a power of two, which rounds nothing.
#pragma once

#include <cstddef>

#include "model/densities.hpp"

namespace fastbayes::detail {

class FarRow {
 public:
  static std::size_t scratch_size(std::size_t features) { return 3 * (features + panel_rows); }

  // x is finite.
  FarRow(const Densities& densities, const double* x, double* scratch);

  double distance(std::size_t k) const;

  // With score[k] = offsets[k] - distance(k)^2 / 2, this is score[first] - score[second].
  double score_margin(std::size_t first, std::size_t second, const double* offsets) const;
  // The same for the sums of exp(score) over two groups.
  double group_margin(Groups groups, std::size_t first, std::size_t second,
                      const double* offsets) const;
  // Writes every score less the greatest, and returns the first class that has the greatest.
  std::size_t relative_scores(const double* offsets, double* out) const;

 private:
  const double* mean(std::size_t k) const;
  int exponent_for(std::size_t k) const;
  // out = W_k (from - to) / 2^exponent.
  void whiten(std::size_t k, const double* from, const double* to, int exponent, double* out) const;

  const Densities& densities_;
  const double* x_;
  double* difference_;
  double* first_whitened_;
  double* second_whitened_;
};

}  // namespace fastbayes::detail
