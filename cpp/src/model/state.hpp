// What a Model holds.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "fastbayes/model.hpp"
#include "model/densities.hpp"
#include "model/fitted_laws.hpp"
#include "support/lazy.hpp"

namespace fastbayes::detail {

struct Screen;

// All that does not depend on the priors, so models that differ in them alone share it.
struct ClassState {
  ClassState(ModelParameters checked, Provenance origin, Whitening whitening);

  const DistanceLaws& laws() const;

  // Its priors are empty.
  ModelParameters parameters;
  Provenance provenance;
  Densities densities;
  Numbers log_peaks;
  // Offsets for odds that leave the priors out.
  Numbers relative_log_peaks;
  Numbers linear_offsets;
  Lazy<Screen> screen;

 private:
  Lazy<DistanceLaws> laws_;
};

struct FisherAxes {
  std::vector<double> centre;
  Aligned<double> panels;
};

struct ModelState {
  ModelState(std::shared_ptr<const ClassState> shared_part, std::vector<double> given_priors);

  std::size_t axis_count() const;
  const FisherAxes& axes() const;

  std::shared_ptr<const ClassState> classes;
  std::vector<double> priors;
  // Offsets, as in Affine. Those for odds leave out what all classes have in common.
  Numbers discriminant_offsets;
  Numbers odds_offsets;
  Numbers linear_odds_offsets;

  // False for the benchmarks and tests that compare the shortcut with the dense path.
  bool allows_shortcut = true;

 private:
  Lazy<FisherAxes> axes_;
};

// Fills in defaults, sorts the ignored features and makes covariances exactly symmetric.
void check_parameters(ModelParameters& parameters);
// From checked parameters. Throws SingularCovarianceError.
Model make_model(ModelParameters parameters, Provenance provenance, const Execution& execution);
Model make_model(ModelParameters parameters, Provenance provenance, Whitening whitening);

// Of the mean of per-class covariances, with these weights.
Whitening pooled_whitening(const ModelParameters& parameters, const std::vector<double>& shares);
FisherAxes find_fisher_axes(const ModelState& model);

}  // namespace fastbayes::detail
