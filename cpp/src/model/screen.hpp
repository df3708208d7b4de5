// The screen is a model's float32 stand-in for finding winners. It has a rigorous bound on how far
// its scores can be from the dense path's, which docs/numerics.md derives.
#pragma once

#include <optional>

#include "kernels/table.hpp"
#include "model/densities.hpp"
#include "support/aligned.hpp"

namespace fastbayes::detail {

struct Screen {
  Screen(const ModelParameters& parameters, const Densities& densities);

  // Rows have this subtracted in float64, and are then rounded.
  Aligned<double> centre;
  // The means have the centre subtracted. They are empty for the linear form.
  Aligned<float> means;
  // This is the centre in float32. It is empty unless float32 holds the centre exactly.
  Aligned<float> narrow_centre;
  // A scale is 1 / deviation. The bounds of the linear and the quadratic form measure a row's norm
  // in these units.
  Aligned<float> scales;

  // These bound the error against the dense path in float64 and in float32. A bound is absent if it
  // is too loose to be of use.
  std::optional<ErrorBound> wide_bound;
  std::optional<ErrorBound> narrow_bound;

  // For two full covariances, the squared distances differ by x' L x + slopes' x + constant, which
  // costs half as much as finding both.
  Aligned<float> form_panels;
  Aligned<float> form_slopes;
  double form_constant = 0.0;
  std::optional<ErrorBound> form_bound;

  // Full covariances get a cheap guess at the winner from the linear rule of their mean.
  Aligned<float> guess_panels;
  Aligned<float> guess_offsets;
};

}  // namespace fastbayes::detail
