// The section of a model's encoding.
#pragma once

#include <vector>

#include "file/bytes.hpp"
#include "model/state.hpp"

namespace fastbayes::detail {

struct SavedEncoding {
  EncoderParts encoder;
  // The raw columns' moments in each Gaussian. A covariance is its lower triangle, its diagonal or
  // one variance, and it is empty if it repeats the one before, as those within a class do.
  std::vector<double> means;
  std::vector<std::vector<double>> covariances;
};

SavedEncoding encoding_to_save(const ModelState& model);
SharedModel with_saved_encoding(ModelParts parts, const SavedEncoding& saved);

void write_encoding(Writer& out, const SavedEncoding& saved);
SavedEncoding read_encoding(Reader& in);

}  // namespace fastbayes::detail
