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
  /// The most components, from 1 to 256: one number for all classes, or one for each. A class gets
  /// no more than one for every 20 rows.
  std::vector<std::size_t> components = {8};
  /// A component's covariance is (scatter + c P) / (rows + c), where c is this times the features,
  /// and P is the class's covariance over (its components)^(2 / features).
  double component_prior = 0.25;
  std::uint64_t seed = 0;
  /// EM ends after this many steps, or once a step gains less log-likelihood for each row than
  /// this.
  std::size_t steps = 20;
  double tolerance = 1e-3;
};

/// Splits each class of `plain`, which is the fit of these same rows, into components by EM. Its
/// structure, priors, names and ignored features carry over. Empty weights are all 1.
/// Throws NonFiniteError for NaN or infinity in a row, and std::invalid_argument for wrong sizes,
/// an unknown label, an option out of range, or a `plain` that is a mixture or calibrated.
FASTBAYES_API Model fit_mixture(const Model& plain, MatrixView rows, const LabelColumn& labels,
                                const MixtureOptions& options = {}, Span<const double> weights = {},
                                const Execution& execution = {});

}  // namespace fastbayes
