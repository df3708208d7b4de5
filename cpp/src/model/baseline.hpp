// Holds a model as seen from its baseline, the prior-weighted mean row, which explanations start
// from.
#pragma once

#include <cstddef>
#include <vector>

#include "kernels/table.hpp"
#include "model/densities.hpp"
#include "support/aligned.hpp"

namespace fastbayes::detail {

class Baseline {
 public:
  // The row is over the Gaussians' features, and the log-peaks include each one's share of its
  // class. The densities must outlive it.
  Baseline(std::vector<double> row, const ModelParameters& components, const Densities& densities,
           Groups classes, const double* log_peaks);
  // The Gaussians point into the members, so there are no copies.
  Baseline(const Baseline&) = delete;
  Baseline& operator=(const Baseline&) = delete;
  ~Baseline() = default;

  const std::vector<double>& row() const { return row_; }
  Curvature curvature() const { return curvature_; }
  // Returns the components of class k that have a share.
  const std::vector<SharesGaussian>& gaussians(std::size_t k) const { return of_class_[k]; }

 private:
  std::vector<double> row_;
  Curvature curvature_;
  std::vector<double> pulls_;
  std::vector<double> half_precisions_;
  std::vector<Whitening::Transposed> transposes_;
  std::vector<std::vector<SharesGaussian>> of_class_;
};

}  // namespace fastbayes::detail
