// Finds Fisher's discriminant axes, which are the principal directions of the whitened class means.
#pragma once

#include <cstddef>
#include <vector>

#include "model/whitening.hpp"
#include "support/aligned.hpp"

namespace fastbayes::detail {

struct FisherAxes {
  std::vector<double> centre;
  Aligned<double> panels;
};

// `whitening` is that of the covariance within the classes.
FisherAxes fisher_axes(const ModelParameters& parameters, const std::vector<double>& priors,
                       const Whitening& whitening, std::size_t count);

}  // namespace fastbayes::detail
