// What a Model holds.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "fastbayes/model.hpp"
#include "model/densities.hpp"
#include "model/fisher.hpp"
#include "model/fitted_laws.hpp"
#include "model/screen.hpp"
#include "support/lazy.hpp"

namespace fastbayes::detail {

// The Gaussians, one for each class. Models that differ only in their priors share them.
struct Components {
  Components(ModelParameters checked, Provenance origin, Whitening whitening);

  const DistanceLaws& laws() const;
  const Screen& screen() const;

  // Its priors are empty.
  ModelParameters parameters;
  Provenance provenance;
  Densities densities;

 private:
  Lazy<DistanceLaws> laws_;
  Lazy<Screen> screen_;
};

// From checked parameters. Throws SingularCovarianceError.
std::shared_ptr<const Components> make_components(ModelParameters parameters, Provenance provenance,
                                                  const Execution& execution);

// All that defines a model. To change one, copy its parts and edit them.
struct ModelParts {
  std::shared_ptr<const Components> components;
  std::vector<double> priors;
  // False for the benchmarks and tests that compare the shortcut with the dense path.
  bool allows_shortcut = true;
};

// What is added to a multiple of each Gaussian's raw score. Those for odds leave out what all
// Gaussians have in common.
struct Offsets {
  Numbers absolute;
  Numbers for_odds;
  Numbers for_linear_odds;
};

struct ModelState : ModelParts {
  explicit ModelState(ModelParts parts);

  const std::vector<Label>& classes() const { return components->parameters.classes; }
  std::size_t axis_count() const;
  const FisherAxes& axes() const;

  Offsets without_priors;
  Offsets with_priors;

 private:
  Lazy<FisherAxes> axes_;
};

using SharedModel = std::shared_ptr<const ModelState>;

SharedModel make_model(ModelParts parts);
// From checked parameters. The first throws SingularCovarianceError.
SharedModel make_model(ModelParameters parameters, Provenance provenance,
                       const Execution& execution);
SharedModel make_model(ModelParameters parameters, Provenance provenance, Whitening whitening);

// The model whose Gaussians have the parameters that edit(parameters) leaves.
template <class Edit>
SharedModel with_edited_parameters(ModelParts parts, const Execution& execution, Edit edit) {
  ModelParameters parameters = parts.components->parameters;
  edit(parameters);
  Provenance provenance = parts.components->provenance;
  provenance.warnings.clear();
  parts.components = make_components(std::move(parameters), std::move(provenance), execution);
  return make_model(std::move(parts));
}

}  // namespace fastbayes::detail
