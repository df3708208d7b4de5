// A model's float32 stand-in for finding winners, with a rigorous bound on how far its scores can
// be from the dense path's. docs/numerics.md derives the bound.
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
  // Less the centre. Empty for the linear form.
  Aligned<float> means;
  // The same in float32, if that holds it exactly.
  Aligned<float> narrow_centre;
  // 1 / deviation, in which the bounds of the linear and the quadratic form measure a row's norm.
  Aligned<float> scales;

  // Against the dense path in float64 and in float32. Nothing if it is too loose to be of use.
  std::optional<ErrorBound> wide_bound;
  std::optional<ErrorBound> narrow_bound;

  // For two full covariances, r1^2 - r0^2 = x' L x + slopes' x + constant, at half the cost of
  // both.
  Aligned<float> form_panels;
  Aligned<float> form_slopes;
  double form_constant = 0.0;
  std::optional<ErrorBound> form_bound;

  // For full covariances: the linear rule of their mean, as a cheap guess at the winner.
  Aligned<float> guess_panels;
  Aligned<float> guess_offsets;
};

}  // namespace fastbayes::detail
