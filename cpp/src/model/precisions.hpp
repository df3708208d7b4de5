// Holds the inverse covariances, which only rows with gaps need.
#pragma once

#include <cstddef>

#include "model/densities.hpp"
#include "support/aligned.hpp"

namespace fastbayes::detail {

struct Precisions {
  explicit Precisions(const Densities& densities);

  // The rows of `matrices` are padded to `stride`, and those of `pulls` to `padded_count`.
  std::size_t stride;
  std::size_t padded_count;
  // A full covariance has the d rows of its inverse here. Any other has one row, with the
  // logarithms of its inverse's diagonal.
  Aligned<double> matrices;
  // Only a shared covariance has pulls, with a row for each feature and a column for each Gaussian.
  // A column is P (m - centre) if the covariance is full, and else the whitened mean.
  Aligned<double> pulls;
};

}  // namespace fastbayes::detail
