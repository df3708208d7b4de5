// Fits a mixture of Gaussians to each class, by expectation maximisation (EM).
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "fastbayes/execution.hpp"
#include "fastbayes/export.hpp"
#include "fastbayes/label.hpp"
#include "fastbayes/model.hpp"
#include "fastbayes/view.hpp"

namespace fastbayes {

struct MixtureOptions {
  /// A class gets at most this many components, from 1 to 256, and no more than one for every 20
  /// rows. Give one number for all classes, or one for each.
  std::vector<std::size_t> components = {8};
  /// A component's covariance is (scatter + c P) / (rows + c), where c is this times the features,
  /// and P is the class's covariance over (its components)^(2 / features).
  double component_prior = 0.25;
  /// The seed picks the components that EM starts from.
  std::uint64_t seed = 0;
  /// EM ends after this many steps, or once a step raises the mean log-likelihood of a row by less
  /// than the tolerance.
  std::size_t steps = 20;
  double tolerance = 1e-3;
};

/// Splits each class of `plain`, which is the fit of these same rows, into components by EM. Its
/// structure, priors, names and ignored features carry over. If `weights` is empty, each is 1.
/// Throws NonFiniteError for NaN or infinity in a row, and std::invalid_argument for wrong sizes,
/// an unknown label, an option out of range, or a `plain` that is a mixture or calibrated.
FASTBAYES_API Model fit_mixture(const Model& plain, MatrixView rows, const LabelColumn& labels,
                                const MixtureOptions& options = {}, Span<const double> weights = {},
                                const Execution& execution = {});

}  // namespace fastbayes
