// A model is counted as it is scored, which may take fewer numbers than its parameters hold.
#include "model/size.hpp"

#include "support/checks.hpp"

namespace fastbayes::detail {

using std::size_t;

size_t count_gaussian_parameters(Structure structure, size_t features, size_t gaussians,
                                 size_t classes) {
  const size_t factor = structure.type == CovarianceType::full
                            ? features * (features + 1) / 2
                            : covariance_size(structure.type, features);
  return gaussians * (features + 1 + (structure.shared ? 0 : factor)) +
         (gaussians > classes ? classes : 0);
}

size_t count_encoder_parameters(const EncoderParts& encoder) {
  size_t count = 0;
  for (const ColumnMap& column : encoder.columns) {
    count += column.knots.size() + (column.is_text() ? 0 : column.levels.size());
    for (const FeatureMap& feature : column.features) count += feature.values.size() + 1;
  }
  return count;
}

size_t count_parameters(const ModelState& model) {
  const Densities& densities = model.components->densities;
  // Covariances that are all equal are scored as a shared one.
  const Structure scored{model.components->parameters.structure.type, densities.whitening.shared()};
  return count_gaussian_parameters(scored, densities.features, densities.count,
                                   model.priors.size()) +
         (model.encoder ? count_encoder_parameters(*model.encoder) : 0);
}

}  // namespace fastbayes::detail
