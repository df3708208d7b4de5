#include "scoring/plan.hpp"

#include <algorithm>
#include <type_traits>

#include "scoring/work.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// Nothing if T is too coarse for this model.
template <class T>
std::optional<Method> method_for(const Query& query) {
  if (query.model == nullptr) return Method::stored;
  const Methods& methods = query.densities().methods<T>();
  return query.needs().relative ? methods.odds : methods.distances;
}

}  // namespace

template <class T>
Plan<T>::Plan(const Query& query) : Plan(query, *method_for<T>(query)) {}

template <class T>
Plan<T>::Plan(const Query& query, Method given) : method(given), distance_method(given) {
  if (method == Method::stored) {
    scores = {1, distance_offsets = query.log_priors->as<T>()};
    return;
  }
  const Needs needs = query.needs();
  const Densities& densities = query.densities();
  const Offsets& offsets =
      needs.stage == Stage::posteriors ? query.model->with_priors : query.model->without_priors;
  const bool has_offsets = needs.stage == Stage::posteriors || needs.stage == Stage::likelihoods;
  const Numbers& of_distances = !has_offsets     ? densities.zeros
                                : needs.relative ? offsets.for_odds
                                                 : offsets.absolute;
  distance_offsets = of_distances.as<T>();
  if (method == Method::linear) {
    scores = {1, offsets.for_linear_odds.as<T>()};
    if (query.finds_outliers()) distance_method = *densities.methods<T>().distances;
    return;
  }
  scores = {T(-0.5), distance_offsets};
  if (densities.whitening.shared() && (needs.relative || needs.gives_index)) {
    lowest_trusted =
        -(std::is_same_v<T, float> ? T(1e4) : T(1e7)) - static_cast<T>(densities.features);
  }
}

bool suits_float(const Query& query, const Batch& batch) {
  return batch.rows.type() == ScalarType::float32 && query.needs().stage != Stage::features &&
         (query.width() == 0 || batch.reals.single) && method_for<float>(query) &&
         (query.costs() == nullptr || query.costs()->suits_float) &&
         (!query.finds_outliers() || query.densities().narrow_methods.distances);
}

// With many classes and few features, the tile's product reuses each coefficient better.
template <class T>
bool suits_fusing(const Query& query, const Plan<T>& plan, const MatrixView& rows) {
  constexpr auto native = std::is_same_v<T, float> ? ScalarType::float32 : ScalarType::float64;
  const size_t d = query.features();
  const size_t count = query.gaussians();
  return plan.method == Method::linear && count > 1 && count <= (d < 32 ? 7 : most_fused_classes) &&
         d * sizeof(T) >= least_fused_row_bytes && rows.type() == native &&
         rows.column_bytes() == sizeof(T) && !query.marks_missing();
}

template <class T>
std::optional<ErrorBound> shortcut_bound(const Query& query, const Plan<T>& plan,
                                         const MatrixView& rows) {
  const bool wants_winner_alone = query.quantity == Quantity::nearest ||
                                  (query.quantity == Quantity::decision && !query.weighs_losses() &&
                                   !query.finds_outliers() && !query.marks_missing());
  if (!wants_winner_alone || query.model == nullptr || !query.model->allows_shortcut)
    return std::nullopt;
  const Densities& densities = query.densities();
  const Method screened = densities.whitening.shared() ? Method::linear : Method::differences;
  // Making the screen costs about as much as this many rows.
  const size_t least_rows = std::max<size_t>(2048, 32 * densities.features / densities.count);
  if (rows.rows() < least_rows || plan.method != screened || !densities.in_narrow_range)
    return std::nullopt;
  const ShortcutWork<T> work(query, plan.method, rows);
  if (!work.screening_pays() && !work.abandoning_can_pay()) return std::nullopt;
  const Screen& screen = query.model->components->screen();
  return std::is_same_v<T, float> ? screen.narrow_bound : screen.wide_bound;
}

template struct Plan<float>;
template struct Plan<double>;
template bool suits_fusing(const Query&, const Plan<float>&, const MatrixView&);
template bool suits_fusing(const Query&, const Plan<double>&, const MatrixView&);
template std::optional<ErrorBound> shortcut_bound(const Query&, const Plan<float>&,
                                                  const MatrixView&);
template std::optional<ErrorBound> shortcut_bound(const Query&, const Plan<double>&,
                                                  const MatrixView&);

}  // namespace fastbayes::detail
