// A temperature and biases from held-out rows. docs/numerics.md gives the objective.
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
  std::vector<double> biases;
};

struct ScoredRows {
  // n x K finite log-likelihoods, row-major, of which each row's greatest is about 0.
  Span<const double> scores;
  Span<const std::uint32_t> classes;
  // Empty if all are 1.
  Span<const double> weights;
};

// Under the rows' own class shares. `losses` is empty, or gets each row's log-loss.
Calibration calibrate(const ScoredRows& rows, bool with_biases, Span<double> losses,
                      const Execution& execution);

Calibration calibrate_on_rows(const ModelState& model, const LabelledRows& data,
                              const Execution& execution);

}  // namespace fastbayes::detail
