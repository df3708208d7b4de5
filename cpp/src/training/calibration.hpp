// Fits a temperature T, and a bias b_k for each class, to held-out rows.
//
// With s_k a row's log-likelihood under class k, and p_k that class's share of the rows' weight,
//
//   P(k | x) is in proportion to p_k exp(s_k / T + b_k).
//
// Calibration minimises the weighted sum of -ln(P(y | x) + least_posterior) over the rows, where y
// is a row's class, plus the penalties of normal priors on ln T and on the biases.
#pragma once

#include <cstdint>
#include <vector>

#include "estimation/accumulate.hpp"
#include "model/state.hpp"

namespace fastbayes::detail {

// This is added to each row's posterior in a loss, so that one wild row cannot outweigh the others.
constexpr double least_posterior = 1e-12;

struct Calibration {
  double temperature;
  // This is empty unless biases were asked for.
  std::vector<double> biases;
};

struct ScoredRows {
  // These are n x K finite log-likelihoods, row-major. Each row's greatest is about 0.
  Span<const double> scores;
  Span<const std::uint32_t> classes;
  // The weights are empty if all are 1.
  Span<const double> weights;
};

// Finds the temperature, and the biases if asked. Unless `losses` is empty, it gets each row's
// log-loss under the result.
Calibration calibrate(const ScoredRows& rows, bool with_biases, Span<double> losses,
                      const Execution& execution);

// Scores the rows without the model's priors, temperature and biases, and calibrates on those
// scores.
Calibration calibrate_on_rows(const ModelState& model, const LabelledRows& data,
                              const Execution& execution);

}  // namespace fastbayes::detail
