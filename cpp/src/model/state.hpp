// Defines what a Model holds. A state never changes, so a new model is made from an edited copy of
// its parts.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "fastbayes/model.hpp"
#include "model/baseline.hpp"
#include "model/densities.hpp"
#include "model/encoder.hpp"
#include "model/fisher.hpp"
#include "model/fitted_laws.hpp"
#include "model/mixture.hpp"
#include "model/precisions.hpp"
#include "model/screen.hpp"
#include "support/lazy.hpp"

namespace fastbayes::detail {

// These are the Gaussians. Models that differ only in their priors, grouping or calibration share
// them.
struct Components {
  Components(ModelParameters checked, Provenance origin, Whitening whitening);

  const DistanceLaws& laws() const;
  const Screen& screen() const;
  const Precisions& precisions() const;

  // The priors in here are empty, since they belong to each model.
  ModelParameters parameters;
  Provenance provenance;
  Densities densities;

 private:
  Lazy<DistanceLaws> laws_;
  Lazy<Screen> screen_;
  Lazy<Precisions> precisions_;
};

// The parameters must have been checked. Throws SingularCovarianceError.
std::shared_ptr<const Components> make_components(ModelParameters parameters, Provenance provenance,
                                                  const Execution& execution);

// These parts define a model. To change one, copy its parts and edit them.
struct ModelParts {
  std::shared_ptr<const Components> components;
  std::vector<double> priors;
  // The mixture is null if each component is a class.
  std::shared_ptr<const Mixture> mixture = nullptr;
  // P(k | x) is in proportion to priors[k] exp(biases[k]) p(x | k)^(1 / temperature).
  double temperature = 1.0;
  // Empty biases stand for zeros.
  std::vector<double> biases = {};
  // This is false for the benchmarks and tests that compare the shortcut with the dense path.
  bool allows_shortcut = true;
  // These two are null unless rows are encoded before the Gaussians see them. The moments are those
  // of the raw columns in each Gaussian. They describe the data, and no score depends on them.
  std::shared_ptr<const Encoder> encoder = nullptr;
  std::shared_ptr<const ModelParameters> column_moments = nullptr;
  // Refined Gaussians no longer describe the data, so a refined model keeps the moments that its
  // classes had before, over the caller's columns. It is null otherwise.
  std::shared_ptr<const ModelParameters> class_moments = nullptr;
};

// An offset is added to a multiple of each Gaussian's raw score. Those for odds leave out what all
// Gaussians have in common.
struct Offsets {
  Numbers absolute;
  Numbers for_odds;
  Numbers for_linear_odds;
};

// These offsets are added to each class's score. Those for odds leave out what all classes have in
// common.
struct ClassOffsets {
  Numbers absolute;
  Numbers for_odds;
};

struct ModelState : ModelParts {
  explicit ModelState(ModelParts parts);

  // Returns the classes' labels, means and covariances.
  const ModelParameters& moments() const {
    return mixture ? mixture->moments : components->parameters;
  }
  // Returns the moments over the caller's columns, which differ from the Gaussians' features under
  // an encoding. Refinement does not change these.
  const ModelParameters& moments_of_columns() const {
    if (class_moments) return *class_moments;
    if (!encoder) return moments();
    return mixture ? mixture->column_moments : *column_moments;
  }
  const std::vector<Label>& classes() const { return moments().classes; }
  const std::vector<double>& counts() const {
    return mixture ? mixture->counts : components->provenance.counts;
  }
  const std::vector<double>& shrinkage() const {
    return mixture ? mixture->shrinkage : components->provenance.shrinkage;
  }
  std::size_t class_of(std::size_t component) const {
    return mixture ? mixture->class_of[component] : component;
  }
  double share_of(std::size_t component) const {
    return mixture ? mixture->shares[component] : 1.0;
  }
  // A component without a share is no part of its class, for distances either.
  bool has_share(std::size_t component) const { return share_of(component) > 0.0; }
  Groups groups() const {
    return mixture ? mixture->groups() : Groups{priors.size(), nullptr, nullptr};
  }
  bool is_calibrated() const;
  // Returns whether posteriors need the classes' log-densities, and not just offsets for the
  // components.
  bool needs_class_scores() const { return mixture != nullptr || temperature != 1.0; }
  std::size_t axis_count() const;
  const FisherAxes& axes() const;
  const Baseline& baseline() const;

  // This offset is 0, or minus infinity for a component without a share, which is then never the
  // nearest.
  Numbers for_nearest;
  Offsets without_priors;
  Offsets with_priors;
  // These include the priors and biases, unless the model needs class scores. Priors and biases
  // then come later, and these only rule out the classes of prior 0, so that a far row is measured
  // against a class that can win.
  Offsets for_posteriors;
  // The first holds ln prior + bias for each class, and the second the bias alone.
  ClassOffsets class_offsets;
  ClassOffsets bias_offsets;
  // This is the greatest bias less the least.
  double bias_range = 0.0;
  // This is the least of the finite class_offsets.for_odds.
  double least_class_offset = 0.0;

 private:
  Lazy<FisherAxes> axes_;
  Lazy<Baseline> baseline_;
};

using SharedModel = std::shared_ptr<const ModelState>;

// Makes the parts a mixture. Call it again after changing the components.
void set_membership(ModelParts& parts, Membership membership);

SharedModel make_model(ModelParts parts);
// These two take checked parameters. The first factors them, and may throw SingularCovarianceError.
SharedModel make_model(ModelParameters parameters, Provenance provenance,
                       const Execution& execution);
SharedModel make_model(ModelParameters parameters, Provenance provenance, Whitening whitening);

// Does the work of Model::with_means.
SharedModel with_means(const ModelState& model, std::vector<double> means,
                       std::vector<Label> classes, std::vector<double> priors);

// Returns the model whose Gaussians have the parameters that edit(parameters) leaves.
template <class Edit>
SharedModel with_edited_parameters(ModelParts parts, const Execution& execution, Edit edit) {
  ModelParameters parameters = parts.components->parameters;
  edit(parameters);
  Provenance provenance = parts.components->provenance;
  provenance.warnings.clear();
  parts.components = make_components(std::move(parameters), std::move(provenance), execution);
  if (parts.mixture) set_membership(parts, *parts.mixture);
  return make_model(std::move(parts));
}

}  // namespace fastbayes::detail
