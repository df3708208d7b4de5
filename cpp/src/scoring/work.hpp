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

// What each way to a row's winner costs, in float32 multiply-adds or their equivalent. The
// overheads were measured with AVX2 and rounded up, so a close call goes to the dense path.
template <class T>
class ShortcutWork {
 public:
  ShortcutWork(const Query& query, Method method, const MatrixView& rows)
      : gaussians_(static_cast<double>(query.gaussians())),
        products_(static_cast<double>(products_per_row(query, method))),
        dense_(width * products_) {
    const Densities& densities = query.densities();
    const auto d = static_cast<double>(densities.features);
    const bool gapless =
        rows.column_bytes() == static_cast<std::ptrdiff_t>(item_bytes(rows.type()));
    gathering_ = (gapless ? 40 : 100) * d + 600;
    const double distance =
        query.quantity == Quantity::nearest ? gathering_ + dense_ / gaussians_ : 0;
    // Converting a row, and checking its winner's lead.
    screening_ = products_ + 18 * d + 6 * gaussians_ + distance;
    // Loading a row twice, guessing, and gathering it.
    abandoning_overhead_ = (50 + 1.5 * gaussians_) * d + gathering_ + distance;
    is_triangular_ = !densities.whitening.shared() &&
                     densities.whitening.type() == CovarianceType::full && d >= 32;
  }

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
    return is_triangular_ && abandoning_pays(1 / gaussians_ + 0.1, 0);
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
  bool is_triangular_;
};

}  // namespace fastbayes::detail
