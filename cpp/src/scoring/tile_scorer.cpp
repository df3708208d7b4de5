#include "scoring/tile_scorer.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <type_traits>

#include "scoring/incomplete_rows.hpp"
#include "scoring/row_scorer.hpp"
#include "support/parallel.hpp"
#include "support/rows.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

size_t risk_lines(const Query& query) {
  return query.rule != nullptr && query.rule->loss ? query.rule->costed_actions : 0;
}

// A far row takes every class's whitening several times over, which no task's length allows for.
size_t slow_rows_per_checkpoint(const Query& query) {
  return 1 + (size_t{1} << 20) / weights_per_row(query, Method::differences);
}

// With many classes and few features, the tile's product reuses each weight better.
template <class T>
bool suits_fusing(const Query& query, Method method) {
  constexpr auto native = std::is_same_v<T, float> ? ScalarType::float32 : ScalarType::float64;
  const size_t d = query.densities().features;
  const size_t classes = query.densities().classes;
  return method == Method::linear && classes > 1 && classes <= (d < 32 ? 7 : most_fused_classes) &&
         d * sizeof(T) >= least_fused_row_bytes && query.rows.type() == native &&
         query.rows.column_bytes() == sizeof(T) && !query.marks_missing();
}

}  // namespace

size_t weights_per_row(const Query& query, Method method) {
  const Densities& densities = query.densities();
  const size_t d = densities.features;
  if (query.quantity == Quantity::projection) return query.components * d;
  if (method == Method::linear) return densities.classes * d;
  const size_t per_whitening = densities.whitening.type() == CovarianceType::full ? d * d / 2 : d;
  return densities.classes * d +
         per_whitening * (method == Method::whitened ? 1 : densities.classes);
}

// A tile's buffers fill half of the first-level cache while the model fits the second. A larger
// model comes from further away, so each of its panels should then serve several strips.
size_t strips_per_tile(size_t strip_bytes, size_t model_bytes) {
  constexpr size_t kibibyte = 1024;
  if (model_bytes <= 384 * kibibyte) return std::clamp<size_t>(16 * kibibyte / strip_bytes, 1, 32);
  return std::clamp<size_t>(4096 * kibibyte / strip_bytes, 1,
                            std::clamp<size_t>(model_bytes >> 21, 2, 8));
}

Upcoming upcoming_rows(const MatrixView& rows, size_t first, size_t count) {
  const auto address = reinterpret_cast<std::uintptr_t>(source_of(rows, first, 1).data);
  // Prefetching the gaps between rows would cost more than it saves.
  const bool dense = rows.column_bytes() > 0 && rows.row_bytes() >= rows.column_bytes() &&
                     rows.row_bytes() <= 16 * static_cast<std::ptrdiff_t>(rows.columns());
  const size_t bytes = dense ? count * static_cast<size_t>(rows.row_bytes()) : 0;
  return {address + bytes, bytes};
}

template <class T>
TileShape TileScorer<T>::shape_for(const Query& query) {
  const size_t d = query.densities().features;
  const size_t classes = query.densities().classes;
  const Method method = *query.method<T>();
  const size_t weights = weights_per_row(query, method) + risk_lines(query) * classes;

  const size_t strip_rows = tile_kernels<T>().strip_rows;
  const size_t lines = (method == Method::linear ? d : 2 * d) + classes + risk_lines(query);
  const size_t strips = strips_per_tile(lines * strip_rows * sizeof(T), weights * sizeof(T));

  size_t operations = 2 * weights + 16 * (d + query.width()) + 8 * classes;
  if (query.quantity == Quantity::p_value) operations += 8000 * classes;
  if (query.finds_outliers() && method == Method::linear) {
    operations += 2 * weights_per_row(query, *query.densities().methods<T>().distances);
  }
  return {std::min(strips * strip_rows, round_up(query.rows.rows() + 1, strip_rows)),
          static_cast<double>(operations)};
}

template <class T>
TileScorer<T>::TileScorer(const Query& query, TileShape shape)
    : query_(query),
      kernels_(tile_kernels<T>()),
      tile_rows_(shape.rows),
      method_(*query.method<T>()),
      scores_(query.scores<T>(method_)) {
  const bool narrows = query.reals.single && sizeof(T) > sizeof(float);
  arena_.allocate([&](auto place) {
    place(features_, tile_rows_ * query.densities().features);
    place(work_, tile_rows_ * query.densities().features);
    place(raw_, tile_rows_ * query.densities().classes);
    place(risks_, tile_rows_ * risk_lines(query));
    place(best_, tile_rows_);
    place(row_major_, narrows ? tile_rows_ * query.width() : 0);
    place(winners_, tile_rows_);
    place(margins_, tile_rows_);
    place(margin_classes_, tile_rows_);
  });
}

template <class T>
void TileScorer<T>::score(size_t first, size_t end) {
  const size_t whole_strips = tile_rows_ / kernels_.strip_rows;
  std::vector<size_t> incomplete;
  for (first_ = first; first_ < end; first_ += tile_rows_) {
    rows_ = std::min(tile_rows_, end - first_);
    strips_ = rows_ == tile_rows_ ? whole_strips : divide_up(rows_, kernels_.strip_rows);
    deferred_.clear();
    score_tile();
    if (deferred_.empty()) continue;
    std::sort(deferred_.begin(), deferred_.end());
    deferred_.erase(std::unique(deferred_.begin(), deferred_.end()), deferred_.end());
    for (const size_t row : deferred_) {
      if (!score_row(query_, row)) incomplete.push_back(row);
      if (++slow_rows_ % slow_rows_per_checkpoint(query_) == 0) checkpoint();
    }
  }
  if (!incomplete.empty()) answer_incomplete(query_, incomplete);
}

template <class T>
void TileScorer<T>::score_tile() {
  if (query_.quantity == Quantity::projection) return store(project());
  const Densities& densities = query_.densities();
  const Tile<T> raw{raw_, strips_, densities.classes};
  const bool all_scored =
      rows_ == strips_ * kernels_.strip_rows && suits_fusing<T>(query_, method_)
          ? kernels_.fused_linear(source_of(query_.rows, first_, rows_), densities.centre.as<T>(),
                                  densities.linear_panels.as<T>(), {raw, scores_, winners_, best_})
          : kernels_.argmax(raw_scores(method_), scores_, winners_, best_);
  defer_doubtful(all_scored, query_.lowest_trusted_score<T>(method_));
  reduce(raw);
}

template <class T>
Upcoming TileScorer<T>::upcoming() const {
  return upcoming_rows(query_.rows, first_, tile_rows_);
}

template <class T>
Tile<T> TileScorer<T>::load(const T* centre) {
  const Source source = source_of(query_.rows, first_, rows_);
  const Tile<T> x{features_, strips_, source.columns};
  const RuleState* rule = query_.rule;
  if (query_.marks_missing()) {
    kernels_.load(source, query_.densities().zeros.template as<T>(), work_, x.data);
    kernels_.blank(x, static_cast<T>(rule->marker), static_cast<T>(rule->narrow_marker), centre);
  } else {
    kernels_.load(source, centre, work_, x.data);
  }
  return x;
}

template <class T>
Tile<T> TileScorer<T>::raw_scores(Method method) {
  const Densities& densities = query_.densities();
  const CovarianceType type = densities.whitening.type();
  const Gaussians<T> gaussians = densities.gaussians<T>();
  const Tile<T> x =
      load((method == Method::differences ? densities.zeros : densities.centre).as<T>());
  if (method == Method::linear) {
    kernels_.product(x, densities.linear_panels.as<T>(), true, {raw_, strips_, densities.classes},
                     upcoming());
  } else if (method == Method::whitened) {
    (type == CovarianceType::full ? kernels_.triangular_product : kernels_.diagonal_product)(
        x, gaussians.weights, work_);
    kernels_.spherical_distances({work_, strips_, x.lines}, densities.whitened_gaussians<T>(), raw_,
                                 upcoming());
  } else {
    tile_distances(kernels_, type, x, gaussians, work_, raw_, upcoming());
  }
  return {raw_, strips_, densities.classes};
}

template <class T>
Tile<T> TileScorer<T>::project() {
  const Tile<T> coordinates{raw_, strips_, query_.components};
  if constexpr (std::is_same_v<T, double>) {
    kernels_.product(load(query_.axes->centre.data()), query_.axes->panels.data(), false,
                     coordinates, upcoming());
    // For its check of the input alone.
    find_winners(coordinates, {1, query_.densities().zeros.template as<T>()});
  }
  return coordinates;
}

template <class T>
void TileScorer<T>::find_winners(Tile<T> raw, Affine<T> scores) {
  defer_doubtful(kernels_.argmax(raw, scores, winners_, best_), std::nullopt);
}

// Deferred rows keep a valid index, so that what follows needs no care for them.
template <class T>
void TileScorer<T>::defer_doubtful(bool all_scored, std::optional<T> lowest_trusted) {
  if (all_scored && !lowest_trusted) return;
  for (size_t row = 0; row < rows_; ++row) {
    if (winners_[row] == unscored || (lowest_trusted && best_[row] < *lowest_trusted)) {
      deferred_.push_back(first_ + row);
      winners_[row] = 0;
    }
  }
}

template <class T>
T* TileScorer<T>::lane(Tile<T> tile, size_t row) const {
  const size_t within = row % kernels_.strip_rows;
  return tile.data + (row - within) * tile.lines + within;
}

template <class T>
void TileScorer<T>::reduce(Tile<T> raw) {
  const size_t stride = kernels_.strip_rows;
  const Tile<T> per_row{best_, strips_, 1};
  const auto softmax = [&](Softmax result) {
    kernels_.softmax(raw, scores_, winners_, best_, result);
  };
  switch (query_.quantity) {
    case Quantity::distance: kernels_.square_root(raw.data, strips_ * stride * raw.lines); break;
    case Quantity::p_value:
      for (size_t row = 0; row < rows_; ++row) {
        T* squared = lane(raw, row);
        for (const DistanceLaw& law : query_.model->classes->laws().of_class) {
          *squared = static_cast<T>(law.tail(*squared));
          squared += stride;
        }
      }
      break;
    case Quantity::log_density:
    case Quantity::discriminant: kernels_.affine(raw, scores_); break;
    case Quantity::log_evidence: softmax(Softmax::log_total); return store(per_row);
    case Quantity::nearest:
      for (size_t row = 0; row < rows_; ++row) best_[row] = 2 * std::abs(best_[row]);
      kernels_.square_root(best_, rows_);
      write_indices(query_.indices, first_, winners_, rows_);
      return store(per_row);
    case Quantity::log_ratio:
      kernels_.affine(raw, scores_);
      for (size_t row = 0; row < rows_; ++row) {
        const T* scores = lane(raw, row);
        best_[row] = scores[query_.first * stride] - scores[query_.second * stride];
      }
      return store(per_row);
    case Quantity::posterior: softmax(Softmax::posteriors); break;
    case Quantity::log_posterior: softmax(Softmax::log_posteriors); break;
    case Quantity::risk:
      softmax(Softmax::posteriors);
      if (query_.rule->loss) {
        const Tile<T> risks{risks_, strips_, query_.width()};
        kernels_.product(raw, query_.rule->costs->cost_panels.template as<T>(), false, risks, {});
        return store(risks);
      }
      for (size_t row = 0; row < rows_; ++row) {
        to_error_risks(lane(raw, row), stride, raw.lines, static_cast<size_t>(winners_[row]));
      }
      break;
    case Quantity::decision: return decide(raw);
    default: break;
  }
  store(raw);
}

template <class T>
void TileScorer<T>::decide(Tile<T> raw) {
  const RuleState* rule = query_.rule;
  const bool has_distances = method_ != Method::linear;
  if (query_.finds_outliers() && has_distances) find_margins(raw);
  if (query_.weighs_losses()) {
    // Risks are compared unnormalised: their common factor changes no ranking.
    const Tile<T> regrets{risks_, strips_, rule->costed_actions};
    kernels_.softmax(raw, scores_, winners_, best_, Softmax::weights);
    kernels_.product(raw, rule->costs->regret_panels.as<T>(), false, regrets, {});
    find_winners(regrets, {-1, rule->costs->action_offsets.as<T>()});
    if (rule->costs->has_shared_best) defer_faint_ties(regrets);
  }
  if (query_.finds_outliers()) {
    if (!has_distances)
      find_margins(raw_scores(*query_.densities().template methods<T>().distances));
    for (size_t row = 0; row < rows_; ++row) {
      if (margin_classes_[row] == unscored) deferred_.push_back(first_ + row);
      if (margins_[row] < 0) winners_[row] = rule->outlier_index();
    }
  }
  write_indices(query_.indices, first_, winners_, rows_);
}

template <class T>
void TileScorer<T>::defer_faint_ties(Tile<T> regrets) {
  const T* offsets = query_.rule->costs->action_offsets.template as<T>();
  for (size_t row = 0; row < rows_; ++row) {
    if (-best_[row] >= least_trusted_regret<T>) continue;
    const T* own = lane(regrets, row);
    size_t faint = 0;
    for (size_t a = 0; a < regrets.lines; ++a) {
      faint += own[a * kernels_.strip_rows] - offsets[a] < least_trusted_regret<T> ? 1 : 0;
    }
    if (faint > 1) deferred_.push_back(first_ + row);
  }
}

template <class T>
void TileScorer<T>::find_margins(Tile<T> distances) {
  kernels_.argmax(distances, {-1, query_.rule->outlier_limits.template as<T>()}, margin_classes_,
                  margins_);
}

template <class T>
void TileScorer<T>::store(Tile<T> values) {
  const size_t start = first_ * values.lines;
  if (query_.reals.single == std::is_same_v<T, float>) {
    kernels_.store(values, rows_, static_cast<T*>(query_.reals.data) + start);
  } else if constexpr (std::is_same_v<T, double>) {
    kernels_.store(values, rows_, row_major_);
    write_reals(query_.reals, start, row_major_, rows_ * values.lines);
  }
}

template class TileScorer<float>;
template class TileScorer<double>;

}  // namespace fastbayes::detail
