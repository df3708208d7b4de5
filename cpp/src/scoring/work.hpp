// Estimates how much arithmetic a row takes, so that the plan can pick the fastest way to score it.
#pragma once

#include <algorithm>
#include <cstddef>

#include "scoring/query.hpp"
#include "scoring/tiles.hpp"
#include "support/rows.hpp"

namespace fastbayes::detail {

// Returns the multiply-adds for one row's raw scores, which is also about the size of the packed
// model.
inline std::size_t products_per_row(const Query& query, Method method) {
  const std::size_t d = query.features();
  if (query.needs().stage == Stage::features) return query.asked * d;
  if (method == Method::stored) return d;
  const std::size_t count = query.gaussians();
  if (method == Method::linear) return count * d;
  const bool full = query.densities().whitening.type() == CovarianceType::full;
  return count * d + (full ? d * d / 2 : d) * (method == Method::whitened ? 1 : count);
}

// Returns how many lines the product of the loss with the odds has, or 0 if there is no such
// product.
inline std::size_t risk_lines(const Query& query) {
  const Costs* costs = query.costs();
  if (costs == nullptr) return 0;
  if (query.quantity == Quantity::risk) return costs->actions;
  if (costs->least_error) return 0;
  return costs->is_short ? costs->short_lines() : costs->actions;
}

// Returns the multiply-adds of that product, for one row.
inline std::size_t risk_products(const Query& query) {
  return risk_lines(query) * query.classes() * (1 + query.amounts());
}

// The kernels for full covariances work on whole strips, and the others on single vectors of rows.
template <class T>
std::size_t least_tile_rows(const Query& query, Method method) {
  const bool has_triangles = (method == Method::differences || method == Method::whitened) &&
                             query.densities().whitening.type() == CovarianceType::full;
  return has_triangles ? tile_kernels<T>().strip_rows : tile_kernels<T>().vector_rows;
}

// The next three functions estimate what a few rows cost on the row path, and in a tile. The unit
// is one multiply-add of vectors. Their constants were fitted to timings of 4 to 768 features and 2
// to 900 classes, with AVX2 and AVX-512.

// On the row path each score ends in a sum across the lanes, and a triangle has one for every
// panel.
inline double finishing_work(const Query& query, Method method) {
  constexpr double for_a_linear_score = 3;
  constexpr double for_a_triangle = 50;
  constexpr double for_a_sum_of_squares = 10;
  if (method == Method::linear) return for_a_linear_score;
  const bool is_full = query.densities().whitening.type() == CovarianceType::full;
  return method == Method::differences && is_full ? for_a_triangle : for_a_sum_of_squares;
}

template <class T>
double row_path_work(const Query& query, Method method, std::size_t rows) {
  constexpr double for_a_row = 200;
  constexpr double loading = 5;
  constexpr double slowdown = 1.1;
  const double in_lanes = slowdown * static_cast<double>(products_per_row(query, method)) +
                          loading * static_cast<double>(query.features());
  // Each row reads the whole loss by itself, so the loss's bytes count and the lanes do not.
  constexpr double bytes_in_a_unit = 18;
  const auto loss_bytes = static_cast<double>(risk_products(query) * sizeof(T));
  return static_cast<double>(rows) *
         (for_a_row + finishing_work(query, method) * static_cast<double>(query.gaussians()) +
          in_lanes / static_cast<double>(tile_kernels<T>().vector_rows) +
          loss_bytes / bytes_in_a_unit);
}

template <class T>
double first_tile_work(const Query& query, Method method, std::size_t rows) {
  constexpr std::size_t setting_up = 2200;
  constexpr std::size_t transposing = 15;
  constexpr std::size_t for_a_line = 24;
  const TileKernels<T>& tile = tile_kernels<T>();
  const std::size_t vectors = round_up(rows, least_tile_rows<T>(query, method)) / tile.vector_rows;
  // Reading the loss costs as much as multiplying it by one vector of rows, and is done only once.
  const std::size_t weighing = (1 + divide_up(rows, tile.vector_rows)) * risk_products(query) / 2;
  return static_cast<double>(
      setting_up + weighing +
      vectors * (products_per_row(query, method) + transposing * query.features()) +
      divide_up(rows, tile.strip_rows) * for_a_line * query.gaussians());
}

// Estimates what each way to a row's decision costs, in float32 multiply-adds or their equivalent.
template <class T>
class ShortcutWork {
 public:
  ShortcutWork(const Query& query, Method method, const MatrixView& rows)
      : gaussians_(static_cast<double>(query.gaussians())),
        products_(static_cast<double>(products_per_row(query, method))) {
    const Densities& densities = query.densities();
    const Tuning& costs = kernels().tuning;
    const auto d = static_cast<double>(densities.features);
    const bool is_own_and_full =
        !densities.whitening.shared() && densities.whitening.type() == CovarianceType::full;
    const bool is_decision = query.quantity == Quantity::decision;
    const bool sums = is_decision && query.model->needs_class_scores();
    uses_form_ = sizeof(T) > sizeof(float) && is_own_and_full && gaussians_ == 2 && is_decision &&
                 !query.finds_outliers();
    // Reducing is the work after the raw scores: exponentials, and the product with the loss.
    double reducing = sums ? summing_a_component * gaussians_ : 0;
    if (query.weighs_losses())
      reducing += static_cast<double>(
          query.classes() * (finding_odds + query.costs()->actions * (1 + query.amounts())));
    dense_ = dense_slowdown * (products_ + reducing);
    const bool is_contiguous =
        rows.column_bytes() == static_cast<std::ptrdiff_t>(item_bytes(rows.type()));
    gathering_ = (is_contiguous ? 1.0 : strided_slowdown) * costs.gathering_feature * d +
                 costs.gathering_row;
    // `nearest` also gathers each row, to find its winner's distance with the dense kernel.
    const double distance = is_decision ? 0 : gathering_ + dense_ / gaussians_;
    const bool narrows = item_bytes(rows.type()) > 2 && rows.type() != ScalarType::float32;
    screening_ = products_ / (uses_form_ ? 2 : 1) + reducing + (narrows ? costs.narrowing * d : 0) +
                 costs.checking * gaussians_ + distance;
    // Abandoning loads a row twice: once to guess its winner, and again once it is gathered.
    abandoning_overhead_ =
        (loading_twice + guessing * gaussians_) * d + gathering_ + distance + reducing;
    can_abandon_ = is_own_and_full && d >= least_abandoning_features && !sums && !uses_form_;
  }

  // Returns whether the screen should score two full covariances by one quadratic form.
  bool uses_form() const { return uses_form_; }

  // `doubtful` is the share of rows that the dense path redoes, and `work` the share of the
  // arithmetic that is not abandoned.
  bool screening_pays(double doubtful = 0) const {
    return screening_ + redoing(doubtful) <= dense_;
  }
  bool abandoning_pays(double work, double doubtful) const {
    return abandoning(work) <= screening_ && abandoning(work) + redoing(doubtful) <= dense_;
  }
  // Returns the share of the arithmetic above which abandoning cannot pay.
  double most_abandoning_work() const {
    return (std::min(screening_, dense_) - abandoning_overhead_) /
           (abandoning_slowdown * products_);
  }
  // At best the winner is scored whole, and a few panels of each other class.
  bool abandoning_can_pay() const {
    return can_abandon_ && abandoning_pays(1 / gaussians_ + least_share_of_losers, 0);
  }

 private:
  // A multiply-add takes so many times as long on the dense path, and while abandoning.
  static constexpr double dense_slowdown = sizeof(T) == sizeof(double) ? 2 : 1;
  static constexpr double abandoning_slowdown = 1.1;
  // Gathering a row takes so many times as long if its values are not contiguous.
  static constexpr double strided_slowdown = 2.5;
  // These are rough costs for each component, each class, each feature, and each feature of each
  // Gaussian. A wrong one picks a slower way to the same decisions.
  static constexpr double summing_a_component = 40;
  static constexpr std::size_t finding_odds = 20;
  static constexpr double loading_twice = 50;
  static constexpr double guessing = 1.5;
  // With fewer features, a class has too few panels for skipping some to repay the overhead.
  static constexpr double least_abandoning_features = 32;
  // A class that loses still takes about this share of its arithmetic before it can be abandoned.
  static constexpr double least_share_of_losers = 0.1;

  double abandoning(double work) const {
    return abandoning_slowdown * work * products_ + abandoning_overhead_;
  }
  double redoing(double share) const { return share * (dense_ + gathering_); }

  double gaussians_;
  double products_;
  double dense_;
  double gathering_;
  double screening_;
  double abandoning_overhead_;
  bool uses_form_;
  bool can_abandon_;
};

}  // namespace fastbayes::detail
