// Estimates what each way of scoring adds to the log-odds of a typical row. These are not bounds.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <optional>
#include <vector>

#include "fastbayes/model.hpp"
#include "model/rounding.hpp"
#include "model/whitening.hpp"

namespace fastbayes::detail {

// A typical row lies within this many deviations of a class mean, in every feature.
constexpr double typical_deviations = 3.0;

// A method's rounding is roundoff * growth. In float32 there are two more terms: `narrow_shift`
// from rounding the point that it subtracts, and `summing_growth` from adding up a distance.
// `growth` is a worst case, so float32 takes the statistical `likely_growth` where that is less.
struct Rounding {
  double growth = 0.0;
  double narrow_shift = 0.0;
  double summing_growth = 0.0;
  double likely_growth = std::numeric_limits<double>::infinity();

  double wide() const { return wide_roundoff * growth; }
  double narrow() const {
    return narrow_roundoff * (std::min(growth, likely_growth) + summing_growth) + narrow_shift;
  }
};

// Returns the rounding of |W_k (x - origin)|^2 / 2 in roundoffs, where |x - origin| is at most
// `reach`.
double whitening_growth(const Whitening& whitening, std::size_t k,
                        const std::vector<double>& reach);

// Returns the rounding, in roundoffs, of adding up the squares of a whitened row and the Gaussian's
// peak.
double summing_growth(const ModelParameters& parameters, const Whitening& whitening);

// These estimate the rounding of each Method. `panels` holds `count` rows of slopes, whose products
// are summed `run` features at a time. Without a run, the estimate is the worst case for each term.
Rounding differences_rounding(const ModelParameters& parameters, const Whitening& whitening);
Rounding whitened_rounding(const ModelParameters& parameters, const Whitening& whitening,
                           const std::vector<double>& centre);
Rounding linear_rounding(const ModelParameters& parameters, const double* panels, std::size_t count,
                         const std::vector<double>& centre, std::optional<std::size_t> run);

}  // namespace fastbayes::detail
