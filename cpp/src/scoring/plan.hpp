// Makes every choice of how to answer a query: the precision, the method, the path, the source of
// raw scores and the shortcut. Whatever is faster than the differences in float64 is off unless
// shown here to be valid.
#pragma once

#include <algorithm>
#include <optional>
#include <type_traits>

#include "kernels/table.hpp"
#include "scoring/batch.hpp"
#include "scoring/query.hpp"

namespace fastbayes::detail {

enum class Precision : unsigned char { float64, float32 };
template <class T>
constexpr Precision precision_of =
    std::is_same_v<T, float> ? Precision::float32 : Precision::float64;

inline const Methods& methods_in(Precision precision, const Densities& densities) {
  return precision == Precision::float32 ? densities.narrow_methods : densities.wide_methods;
}

// Returns the fastest method that is accurate enough, or nothing if the precision is too coarse.
inline std::optional<Method> method_for(const Query& query, Precision precision) {
  if (query.model == nullptr) return Method::stored;
  const Methods& methods = methods_in(precision, query.densities());
  return query.needs().relative ? methods.odds : methods.distances;
}

// A plan says how raw scores are found, and how they map to scores in the precision T.
template <class T>
struct Plan {
  // T must be double, or suit the query.
  explicit Plan(const Query& query) : Plan(query, precision_of<T>) {}
  // The row path finds raw scores in another precision, which must suit the query.
  Plan(const Query& query, Precision found_in)
      : Plan(query, *method_for(query, found_in), found_in) {}
  // The screen names its method, since it bounds the rounding itself.
  Plan(const Query& query, Method given, Precision found_in = precision_of<T>);

  Method method;
  // Outliers are found by this method. It differs from `method` only if that gives no distances.
  Method distance_method;
  // This maps the method's raw scores to the components' scores.
  Affine<T> scores;
  // A far row's scores are these offsets less half its squared distances, whatever the method.
  const T* distance_offsets;
  // A class's score is its offset here plus tempering * ln(sum(exp(score))) over its components,
  // and a row's own priors are added to that. The offsets are null if the components' scores serve
  // as they are.
  const T* class_offsets = nullptr;
  T tempering = 1;
  // Under a shared covariance, odds grow with the distance while squared distances grow with its
  // square, so far out their differences drown in rounding. A row whose best score is below this
  // is a far row.
  std::optional<T> lowest_trusted;
};

// Returns the lowest term that a prior and a bias may add to the best score of a row that is near.
// No temperature divides them, so at a high one they are nearly all of that score. Biases get no
// more room than priors need, since they could otherwise hide a far row.
inline double least_prior_term(const Query& query) {
  // This is the logarithm of about the least positive double.
  constexpr double least_log_prior = -745.0;
  return query.row_priors ? least_log_prior
                          : std::max(least_log_prior, query.model->least_class_offset);
}

// Returns the offsets that are added to the Gaussians' scores at a stage.
inline const Offsets& offsets_at(Stage stage, const ModelState& model) {
  if (stage == Stage::posteriors) return model.for_posteriors;
  return stage == Stage::joint ? model.with_priors : model.without_priors;
}

// Picks from them the offsets that go with squared distances, and not with the linear form.
inline const Numbers& offsets_for_distances(const Offsets& offsets, const Query& query) {
  const Needs needs = query.needs();
  if (needs.stage == Stage::distances || needs.stage == Stage::features)
    return query.model->for_nearest;
  return needs.relative ? offsets.for_odds : offsets.absolute;
}

// Returns the offsets of the classes' scores, or null if the Gaussians' scores serve as they are.
inline const Numbers* offsets_for_classes(const Query& query) {
  const Needs needs = query.needs();
  const ModelState& model = *query.model;
  if (needs.stage == Stage::likelihoods && model.mixture) return &query.densities().zeros;
  if (needs.stage != Stage::posteriors || !(model.needs_class_scores() || query.row_priors))
    return nullptr;
  const ClassOffsets& offsets = query.row_priors ? model.bias_offsets : model.class_offsets;
  return needs.relative ? &offsets.for_odds : &offsets.absolute;
}

// This is in the header so that it is inlined, since a call would slow one row.
template <class T>
Plan<T>::Plan(const Query& query, Method given, Precision found_in)
    : method(given), distance_method(given) {
  if (method == Method::stored) {
    distance_offsets = query.log_priors->as<T>();
    scores = {1, distance_offsets};
    return;
  }
  const Needs needs = query.needs();
  const Densities& densities = query.densities();
  const ModelState& model = *query.model;
  const bool is_posterior = needs.stage == Stage::posteriors;
  const Offsets* offsets = &offsets_at(needs.stage, model);
  distance_offsets =
      offsets_for_distances(query.row_priors ? model.without_priors : *offsets, query).as<T>();
  if (const Numbers* of_classes = offsets_for_classes(query)) {
    // The priors are then among the classes' offsets.
    offsets = &model.without_priors;
    class_offsets = of_classes->as<T>();
    if (is_posterior) tempering = static_cast<T>(1.0 / model.temperature);
  }
  if (method == Method::linear) {
    scores = {1, offsets->for_linear_odds.as<T>()};
    if (query.finds_outliers()) distance_method = *methods_in(found_in, densities).distances;
    return;
  }
  scores = {T(-0.5), offsets_for_distances(*offsets, query).as<T>()};
  if (densities.whitening.shared() && (needs.relative || needs.gives_index)) {
    // A row counts as far from about 140 deviations on in float32, and from 4,500 in float64.
    const T far_half_squared = found_in == Precision::float32 ? T(1e4) : T(1e7);
    lowest_trusted = -tempering * (far_half_squared + static_cast<T>(densities.features));
    if (class_offsets != nullptr && is_posterior)
      *lowest_trusted += static_cast<T>(least_prior_term(query));
  }
}

// Returns whether the rows are float32, and scoring them in float32 is accurate enough for the
// query.
bool suits_float(const Query& query, const Batch& batch);

// Returns whether so many rows are done sooner on the row path than in tiles. That depends on the
// shapes alone, so neither the threads nor the rows' layout change any bits.
template <class T>
bool suits_row_path(const Query& query, std::size_t rows);

// A batch's rows take one of these paths first. Those that it cannot settle then go a surer way.
enum class ScoringPath : unsigned char { tiles, row_path, row_path_in_float64, lone_stored_row };

// T must be double, or suit the query.
template <class T>
ScoringPath path_for(const Query& query, std::size_t rows) {
  if (rows == 1 && query.model == nullptr) return ScoringPath::lone_stored_row;
  if (rows != 1 && !suits_row_path<T>(query, rows)) return ScoringPath::tiles;
  return query.densities().narrows_few_rows ? ScoringPath::row_path
                                            : ScoringPath::row_path_in_float64;
}

// Returns whether rows with gaps may be filled in (gap_filler.hpp). The query must marginalise, and
// its outlier limits must depend only on the number of gaps, not on which features they are in.
bool suits_filling(const Query& query);

// A tile's raw scores come from one of these sources, which raw_scores.cpp defines.
enum class TileSource : unsigned char { dense, fused, stored, projected };

template <class T>
TileSource tile_source_for(const Query& query, const Plan<T>& plan, const MatrixView& rows);

// Returns the bound on the screen's error, if the shortcut is valid and can pay.
template <class T>
std::optional<ErrorBound> shortcut_bound(const Query& query, const Plan<T>& plan,
                                         const MatrixView& rows);

}  // namespace fastbayes::detail
