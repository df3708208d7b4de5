// How much arithmetic a row takes.
#pragma once

#include <algorithm>
#include <cstddef>

#include "scoring/query.hpp"
#include "support/rows.hpp"

namespace fastbayes::detail {

// The multiply-adds for one row, and so the size of the packed model.
inline std::size_t products_per_row(const Query& query, Method method) {
  const std::size_t d = query.features();
  if (query.needs().stage == Stage::features) return query.asked * d;
  if (method == Method::stored) return d;
  const std::size_t count = query.gaussians();
  if (method == Method::linear) return count * d;
  const bool full = query.densities().whitening.type() == CovarianceType::full;
  return count * d + (full ? d * d / 2 : d) * (method == Method::whitened ? 1 : count);
}

// What each way to a row's decision costs, in float32 multiply-adds or their equivalent.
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
    uses_form_ =
        width > 1 && is_own_and_full && gaussians_ == 2 && is_decision && !query.finds_outliers();
    // Exponentials, and the product with the loss.
    double reducing = sums ? 40 * gaussians_ : 0;
    if (query.weighs_losses())
      reducing += static_cast<double>(query.classes() * (20 + query.costs()->actions));
    dense_ = width * (products_ + reducing);
    const bool gapless =
        rows.column_bytes() == static_cast<std::ptrdiff_t>(item_bytes(rows.type()));
    gathering_ = (gapless ? 1.0 : 2.5) * costs.gathering_feature * d + costs.gathering_row;
    const double distance = is_decision ? 0 : gathering_ + dense_ / gaussians_;
    const bool narrows = item_bytes(rows.type()) > 2 && rows.type() != ScalarType::float32;
    screening_ = products_ / (uses_form_ ? 2 : 1) + reducing + (narrows ? costs.narrowing * d : 0) +
                 costs.checking * gaussians_ + distance;
    // Loading a row twice, guessing, and gathering it.
    abandoning_overhead_ = (50 + 1.5 * gaussians_) * d + gathering_ + distance + reducing;
    can_abandon_ = is_own_and_full && d >= 32 && !sums && !uses_form_;
  }

  bool uses_form() const { return uses_form_; }

  // `doubtful` is the share of rows that the dense path redoes, and `work` the share of the
  // arithmetic that is not abandoned.
  bool screening_pays(double doubtful = 0) const {
    return screening_ + redoing(doubtful) <= dense_;
  }
  bool abandoning_pays(double work, double doubtful) const {
    return abandoning(work) <= screening_ && abandoning(work) + redoing(doubtful) <= dense_;
  }
  // The share of the arithmetic above which abandoning cannot pay.
  double most_abandoning_work() const {
    return (std::min(screening_, dense_) - abandoning_overhead_) /
           (abandoning_slowdown * products_);
  }
  // At best the winner is scored whole, and a few panels of each other class.
  bool abandoning_can_pay() const {
    return can_abandon_ && abandoning_pays(1 / gaussians_ + 0.1, 0);
  }

 private:
  static constexpr double width = sizeof(T) == sizeof(double) ? 2 : 1;
  static constexpr double abandoning_slowdown = 1.1;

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
