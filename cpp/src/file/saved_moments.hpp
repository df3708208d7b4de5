// Saves the means and covariances that only describe the data, such as those of the raw columns
// under an encoding. No score depends on them.
#pragma once

#include <vector>

#include "fastbayes/model.hpp"
#include "file/bytes.hpp"

namespace fastbayes::detail {

struct SavedMoments {
  std::vector<double> means;
  // A covariance is its lower triangle, its diagonal or one variance. It is empty if it repeats the
  // one before, as those within a class do.
  std::vector<std::vector<double>> covariances;
};

SavedMoments moments_to_save(const ModelParameters& moments);
// Throws unless the moments are finite, and fit the shape's structure, features and classes.
ModelParameters with_saved_moments(ModelParameters shape, const SavedMoments& saved);

void write_saved_moments(Writer& out, const SavedMoments& saved);
SavedMoments read_saved_moments(Reader& in);

}  // namespace fastbayes::detail
