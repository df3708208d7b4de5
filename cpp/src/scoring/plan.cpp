// These are the plan's choices that need not be inlined. Each checks that a faster way is valid,
// and some ask work.hpp whether it would pay.
#include "scoring/plan.hpp"

#include <algorithm>
#include <type_traits>

#include "model/rounding.hpp"
#include "scoring/work.hpp"

namespace fastbayes::detail {

using std::size_t;

namespace {

// A low temperature magnifies rounding, and biases that lie far apart round the scores.
bool calibration_suits_float(const Query& query) {
  constexpr double least_temperature = 0.25;
  if (query.model == nullptr || query.needs().stage != Stage::posteriors) return true;
  return query.model->temperature >= least_temperature &&
         narrow_roundoff * offsets_growth(query.model->bias_range) <= narrow_tolerance;
}

// The fused kernel reads rows where they lie, so they must be contiguous and of the type T. Short
// rows may allow it fewer classes, since a tile's product then reuses each coefficient better,
// unless there are registers to spare.
template <class T>
bool suits_fusing(const Query& query, const Plan<T>& plan, const MatrixView& rows) {
  constexpr auto native = std::is_same_v<T, float> ? ScalarType::float32 : ScalarType::float64;
  const size_t d = query.features();
  const size_t count = query.gaussians();
  constexpr size_t least_long_row_features = 32;
  const size_t most_classes =
      d < least_long_row_features ? kernels().tuning.short_row_fused_classes : most_fused_classes;
  return plan.method == Method::linear && plan.class_offsets == nullptr && count > 1 &&
         count <= most_classes && d * sizeof(T) >= least_fused_row_bytes && rows.type() == native &&
         rows.column_bytes() == sizeof(T) && !query.marks_missing();
}

}  // namespace

bool suits_float(const Query& query, const Batch& batch) {
  return batch.rows.type() == ScalarType::float32 && calibration_suits_float(query) &&
         !query.row_costs && query.needs().stage != Stage::features &&
         (query.width() == 0 || batch.reals.single) && method_for(query, Precision::float32) &&
         (query.costs() == nullptr || query.costs()->suits_float) &&
         (!query.finds_outliers() || query.densities().narrow_methods.distances);
}

template <class T>
bool suits_row_path(const Query& query, size_t rows) {
  if (query.model == nullptr || rows == 0 || rows > most_rows_at_once) return false;
  const Method method = *method_for(query, precision_of<T>);
  return row_path_work<T>(query, method, rows) < first_tile_work<T>(query, method, rows);
}

bool suits_filling(const Query& query) {
  // Filling keeps the inverse of each covariance. This limits those to about 512 MiB.
  constexpr size_t most_precision_numbers = size_t{1} << 26;
  if (query.model == nullptr || query.policy == nullptr) return false;
  const Components& components = *query.model->components;
  const RuleOptions& options = query.policy->options;
  const bool needs_laws = query.finds_outliers() && options.outlier_level;
  return options.missing == Missing::marginalize &&
         components.parameters.covariances.size() <= most_precision_numbers &&
         (!needs_laws || has_plain_laws(components.parameters, components.provenance));
}

template <class T>
TileSource tile_source_for(const Query& query, const Plan<T>& plan, const MatrixView& rows) {
  if (plan.method == Method::stored) return TileSource::stored;
  if (query.needs().stage == Stage::features) return TileSource::projected;
  return suits_fusing(query, plan, rows) ? TileSource::fused : TileSource::dense;
}

template <class T>
std::optional<ErrorBound> shortcut_bound(const Query& query, const Plan<T>& plan,
                                         const MatrixView& rows) {
  if (query.quantity != Quantity::decision && query.quantity != Quantity::nearest)
    return std::nullopt;
  if (query.model == nullptr || !query.model->allows_shortcut || query.row_priors ||
      query.row_costs)
    return std::nullopt;
  const Densities& densities = query.densities();
  const bool is_shared = densities.whitening.shared();
  // A short loss needs no large product, so the dense path is fast enough for it.
  const bool is_loss_unsuited =
      query.weighs_losses() && (!query.costs()->suits_float || query.costs()->is_short);
  if (is_loss_unsuited || (query.quantity == Quantity::nearest && query.model->mixture) ||
      (is_shared && query.finds_outliers())) {
    return std::nullopt;
  }
  // A batch must repay the making of the screen, which costs about as much as this many rows. That
  // is more for a model with many features and few Gaussians.
  constexpr size_t least_shortcut_rows = 2048;
  constexpr size_t rows_per_feature_per_gaussian = 32;
  const size_t least_rows = std::max(
      least_shortcut_rows, rows_per_feature_per_gaussian * densities.features / densities.count);
  if (rows.rows() < least_rows ||
      plan.method != (is_shared ? Method::linear : Method::differences) ||
      !densities.in_narrow_range) {
    return std::nullopt;
  }
  const ShortcutWork<T> work(query, plan.method, rows);
  if (!work.screening_pays() && !work.abandoning_can_pay()) return std::nullopt;
  const Screen& screen = query.model->components->screen();
  return std::is_same_v<T, float> ? screen.narrow_bound : screen.wide_bound;
}

template bool suits_row_path<float>(const Query&, size_t);
template bool suits_row_path<double>(const Query&, size_t);
template TileSource tile_source_for(const Query&, const Plan<float>&, const MatrixView&);
template TileSource tile_source_for(const Query&, const Plan<double>&, const MatrixView&);
template std::optional<ErrorBound> shortcut_bound(const Query&, const Plan<float>&,
                                                  const MatrixView&);
template std::optional<ErrorBound> shortcut_bound(const Query&, const Plan<double>&,
                                                  const MatrixView&);

}  // namespace fastbayes::detail
