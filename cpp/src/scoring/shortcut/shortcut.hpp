// Decisions need the winner, not exact scores. This screens a window of rows at a time, and hands
// the rows that stay in doubt to the dense path in the precision T, so its answers are that path's.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "scoring/shortcut/screener.hpp"
#include "scoring/tile_scorer.hpp"
#include "scoring/work.hpp"

namespace fastbayes::detail {

// Skips a way of deciding for some windows after one in which it did not pay, and for more each
// time.
class Backoff {
 public:
  bool is_due() {
    if (skips_ == 0) return true;
    --skips_;
    return false;
  }
  void record(bool paid) {
    penalty_ = paid ? 0 : std::min(penalty_growth * penalty_ + first_penalty, most_penalty);
    skips_ = penalty_;
  }

 private:
  // Longer penalties waste less on rows that do not suit, but are slower to notice rows that do.
  static constexpr int first_penalty = 16;
  static constexpr int penalty_growth = 4;
  static constexpr int most_penalty = 256;

  int skips_ = 0;
  int penalty_ = 0;
};

template <class T>
class Shortcut {
 public:
  // Returns the shape of a window, which takes the place of a tile when tasks are cut.
  static TileShape shape_for(const Query& query, const Plan<T>& plan, const MatrixView& rows);

  Shortcut(const Query& query, const Plan<T>& plan, const Batch& like, ErrorBound bound);
  // Answers the rows from `first` up to `end`, and defers some, just as TileScorer::score does.
  void score(const Batch& batch, std::size_t first, std::size_t end,
             std::vector<std::size_t>& deferred);

 private:
  // Each fills winners_, or returns false if it is not due or a sample shows that it would not pay.
  bool try_abandoning(const Window& window);
  bool try_screening(const Window& window);
  // Returns the share of these rows, the first of the window, that are in doubt. A row with gaps
  // does not count, and moves to rows_with_gaps_, since the dense path would not settle it either.
  double doubtful_share(const MatrixView& rows);
  void write_distances(const MatrixView& rows, const RealSink& out, std::size_t first);
  // Writes the window's winners, and redoes its doubtful rows on the dense path.
  void write_winners(const Batch& batch, std::size_t first, std::size_t count,
                     std::vector<std::size_t>& deferred);

  const Query& query_;
  const std::size_t window_rows_;
  const ShortcutWork<T> work_;
  const bool can_abandon_;
  Backoff abandoning_;
  Backoff screening_;
  Screener screener_;
  TileScorer<T> dense_;
  std::vector<std::int32_t> winners_;
  std::vector<std::size_t> rows_with_gaps_;
  Gathered doubtful_;
  std::vector<char> gathered_;
};

extern template class Shortcut<float>;
extern template class Shortcut<double>;

}  // namespace fastbayes::detail
