// The inverse covariances, which rows with gaps alone need.
#pragma once

#include <cstddef>

#include "model/densities.hpp"
#include "support/aligned.hpp"

namespace fastbayes::detail {

struct Precisions {
  explicit Precisions(const Densities& densities);

  // Rows are padded to these lengths.
  std::size_t stride;
  std::size_t padded_count;
  // For each covariance, d rows if it is full. Otherwise one, of the logarithms of the diagonal.
  Aligned<double> matrices;
  // For a shared covariance, a row for each feature and a column for each Gaussian: P (m - centre)
  // if it is full, and else the whitened mean.
  Aligned<double> pulls;
};

}  // namespace fastbayes::detail
