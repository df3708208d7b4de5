// Every choice of how to answer a query: the precision, the method, fusing and the shortcut.
// Whatever is faster than the differences in float64 is off unless shown here to be valid.
#pragma once

#include <optional>

#include "kernels/table.hpp"
#include "scoring/batch.hpp"
#include "scoring/query.hpp"

namespace fastbayes::detail {

// For scoring in the precision T.
template <class T>
struct Plan {
  // T must be double, or suit the query.
  explicit Plan(const Query& query);
  // For the screen, which has a bound of its own.
  Plan(const Query& query, Method given);

  Method method;
  // That for outliers, if `method` gives no distances.
  Method distance_method;
  // From the method's raw scores to the scores that the quantity compares or returns.
  Affine<T> scores;
  // The same from squared distances, for far rows.
  const T* distance_offsets;
  // Under a shared covariance, odds grow with the distance while squared distances grow with its
  // square, so far out their differences drown in rounding. A row whose best score is below this
  // is a far row.
  std::optional<T> lowest_trusted;
};

extern template struct Plan<float>;
extern template struct Plan<double>;

bool suits_float(const Query& query, const Batch& batch);

// Whether whole strips of these rows may go through fused_linear.
template <class T>
bool suits_fusing(const Query& query, const Plan<T>& plan, const MatrixView& rows);

// The bound on the screen's error, if the shortcut is valid and can pay.
template <class T>
std::optional<ErrorBound> shortcut_bound(const Query& query, const Plan<T>& plan,
                                         const MatrixView& rows);

}  // namespace fastbayes::detail
