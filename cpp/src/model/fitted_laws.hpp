// Finds the law of each class's squared distance, allowing for the error in its estimated mean and
// covariance. docs/numerics.md gives the formulas, under "P-values".
#pragma once

#include <cstddef>
#include <vector>

#include "fastbayes/model.hpp"
#include "model/distance_law.hpp"
#include "model/provenance.hpp"
#include "model/whitening.hpp"

namespace fastbayes::detail {

struct DistanceLaws {
  std::vector<DistanceLaw> of_component;
  // The p-values of these components may be off by more than a factor of three.
  std::vector<std::size_t> doubtful;
};

// Returns whether finding the laws takes no more than a few operations for each class.
bool has_plain_laws(const ModelParameters& parameters, const Provenance& provenance);

// Reads only what a saved model holds, so that loading changes no p-value.
DistanceLaws distance_laws(const ModelParameters& parameters, const Provenance& provenance,
                           const Whitening& whitening);

}  // namespace fastbayes::detail
