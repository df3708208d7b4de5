// A question about rows, and where its answer goes.
//
// answer() sends many rows down the tile path (tile_scorer) and one row down the row path
// (row_scorer). Whatever a tile cannot score goes to the row path too, which tells bad input from
// rows that are far away (far_row) or incomplete (incomplete_rows). Decisions on large batches
// try a shortcut first, which hands what it cannot settle to the tile path.
#pragma once

#include <cmath>
#include <cstddef>
#include <optional>

#include "fastbayes/execution.hpp"
#include "fastbayes/view.hpp"
#include "kernels/table.hpp"
#include "model/state.hpp"
#include "scoring/rule_state.hpp"
#include "support/access.hpp"

namespace fastbayes::detail {

enum class Quantity : unsigned char {
  // These need distances.
  squared_distance,
  distance,
  p_value,
  log_density,
  discriminant,
  log_evidence,
  nearest,
  // These need only odds.
  log_ratio,
  posterior,
  log_posterior,
  risk,
  decision,
  // This needs no scores.
  projection
};

struct Query {
  Quantity quantity;
  const ModelState* model;
  MatrixView rows;
  RealSink reals = {};
  IndexSink indices = {};
  // Null for the model's own decisions.
  const RuleState* rule = nullptr;
  // The classes of a log_ratio.
  std::size_t first = 0;
  std::size_t second = 0;
  const FisherAxes* axes = nullptr;
  std::size_t components = 0;

  const Densities& densities() const { return model->classes->densities; }
  bool needs_distances() const { return quantity <= Quantity::nearest; }
  bool gives_indices() const {
    return quantity == Quantity::decision || quantity == Quantity::nearest;
  }
  bool finds_outliers() const {
    return quantity == Quantity::decision && rule != nullptr && rule->options.outlier_level;
  }
  // Whether some number, and not only NaN, stands for a missing feature.
  bool marks_missing() const { return rule != nullptr && !std::isnan(rule->marker); }
  bool weighs_losses() const { return rule != nullptr && rule->costs && !rule->costs->least_error; }
  // Real numbers in the answer for one row.
  std::size_t width() const;

  // Nothing if T is too coarse for this model.
  template <class T>
  std::optional<Method> method() const {
    const Methods& methods = densities().methods<T>();
    return needs_distances() ? methods.distances : methods.odds;
  }

  // From the method's raw scores to the scores that this quantity compares or returns.
  template <class T>
  Affine<T> scores(Method method) const {
    const ClassState& classes = *model->classes;
    if (method == Method::linear) {
      return {
          1, (quantity == Quantity::log_ratio ? classes.linear_offsets : model->linear_odds_offsets)
                 .as<T>()};
    }
    switch (quantity) {
      case Quantity::log_density: return {T(-0.5), classes.log_peaks.as<T>()};
      case Quantity::log_ratio: return {T(-0.5), classes.relative_log_peaks.as<T>()};
      case Quantity::discriminant:
      case Quantity::log_evidence: return {T(-0.5), model->discriminant_offsets.as<T>()};
      default:
        return {T(-0.5),
                (needs_distances() ? classes.densities.zeros : model->odds_offsets).as<T>()};
    }
  }

  // Under a shared covariance, odds grow with the distance while squared distances grow with its
  // square, so far out their differences drown in rounding. A row whose best score is below this
  // is left to far_row.
  template <class T>
  std::optional<T> lowest_trusted_score(Method method) const {
    if (method == Method::linear || quantity < Quantity::nearest ||
        !densities().whitening.shared()) {
      return std::nullopt;
    }
    return -(sizeof(T) == sizeof(float) ? T(1e4) : T(1e7)) - static_cast<T>(rows.columns());
  }
};

void answer(const Query& query, const Execution& execution);

// Posteriors to the probabilities of error. The winner's is the sum of the others, since
// 1 - posterior would round a small risk to zero.
template <class T>
void to_error_risks(T* posteriors, std::size_t stride, std::size_t classes, std::size_t winner) {
  T others = 0;
  for (std::size_t k = 0; k < classes; ++k) {
    if (k != winner) others += posteriors[k * stride];
    posteriors[k * stride] = 1 - posteriors[k * stride];
  }
  posteriors[winner * stride] = others;
}

}  // namespace fastbayes::detail
