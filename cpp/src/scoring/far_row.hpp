// Scores a row so far from the classes that its squared distances overflow, or drown their
// differences. It scales the whitened vectors by a power of two, which rounds nothing.
#pragma once

#include <cstddef>

#include "model/densities.hpp"

namespace fastbayes::detail {

class FarRow {
 public:
  static std::size_t scratch_size(std::size_t features) { return 3 * (features + panel_rows); }

  // The row x must be finite, and `scratch` must have room for scratch_size() numbers.
  FarRow(const Densities& densities, const double* x, double* scratch);

  // Returns the Mahalanobis distance to Gaussian k, which is not squared.
  double distance(std::size_t k) const;

  // Returns score[first] - score[second], where score[k] = offsets[k] - distance(k)^2 / 2.
  double score_margin(std::size_t first, std::size_t second, const double* offsets) const;
  // Returns that difference for two groups, where a group's score is ln(sum(exp(score))).
  double group_margin(Groups groups, std::size_t first, std::size_t second,
                      const double* offsets) const;
  // Writes every score less the greatest, and returns the first Gaussian that has the greatest.
  std::size_t relative_scores(const double* offsets, double* out) const;

 private:
  const double* mean(std::size_t k) const;
  // Returns the power of two by which to divide the row's difference from Gaussian k.
  int exponent_for(std::size_t k) const;
  // Sets out = W_k (from - to) / 2^exponent.
  void whiten(std::size_t k, const double* from, const double* to, int exponent, double* out) const;

  const Densities& densities_;
  const double* x_;
  double* difference_;
  double* first_whitened_;
  double* second_whitened_;
};

}  // namespace fastbayes::detail
