// The dense path loads, scores, reduces and stores a few strips of rows while they are in the
// cache.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "scoring/batch.hpp"
#include "scoring/plan.hpp"
#include "scoring/raw_scores.hpp"
#include "scoring/tiles.hpp"
#include "support/arena.hpp"

namespace fastbayes::detail {

// Holds one thread's buffers for one query, in the precision T. The query and the plan must outlive
// it.
template <class T>
class TileScorer {
 public:
  using Real = T;

  static TileShape shape_for(const Query& query, const Plan<T>& plan, std::size_t rows);

  // Takes the source that the plan picks for rows like these.
  TileScorer(const Query& query, const Plan<T>& plan, const Batch& like);
  // The source must have room for the rows of shape_for().
  TileScorer(const Query& query, const Plan<T>& plan, const Batch& like,
             std::unique_ptr<RawScores<T>> source);

  // Answers the rows from `first` up to `end`. It appends any that it cannot settle to `deferred`,
  // in order, and their outputs are then undefined.
  void score(const Batch& batch, std::size_t first, std::size_t end,
             std::vector<std::size_t>& deferred);

  // These are the steps that reduce.hpp takes, on the current tile.
  const Batch& batch() const { return *batch_; }
  std::size_t first_row() const { return first_; }
  std::size_t rows() const { return rows_; }
  double* scratch() const { return scratch_; }
  // Returns room for one number for each row.
  Tile<T> room_for_one() const { return {best_, raw_.strips, 1}; }
  // Leaves the row to the row path, which raises any error.
  void defer(std::size_t row) { deferred_->push_back(first_ + row); }
  // Defers a row whose own costs show no clear best action, and returns a stand-in for that action.
  std::size_t settle_action(std::size_t row) {
    defer(row);
    return 0;
  }
  // A row's value in line k is at lane(tile, row)[k * stride()].
  std::size_t stride() const { return kernels_.strip_rows; }
  T* lane(Tile<T> tile, std::size_t row) const;
  std::int32_t* winners() const { return winners_; }
  Tile<T> squared_distances() const { return raw_; }
  Tile<T> room_for_classes() const { return {class_scores_, raw_.strips, query_.classes()}; }
  Tile<T> distances();
  Tile<T> winners_distances();
  // Returns the classes' scores with their offsets added.
  Tile<T> absolute_scores();
  Tile<T> log_ratios(std::size_t first, std::size_t second);
  Tile<T> softmax(Softmax result);
  // Multiplies the stakes of these odds by the panels, which have a column for each
  // (model/costs.hpp).
  Tile<T> weigh(Tile<T> odds, const Numbers& panels);
  // Returns the most by which each row lies inside any Gaussian's limit. An outlier's is negative.
  const T* outlier_margins();
  // Replaces each row's winning class by its action of least risk.
  void rank_actions(Tile<T> odds, const Costs& costs);
  Tile<T> projections() const { return raw_; }
  void store(Tile<T> values);
  void store_winners();

 private:
  void score_tile();
  bool add_priors_to(std::size_t row);
  TileRows tile_rows() const { return {batch_->rows, first_, rows_}; }
  void defer_unsettled(bool all_won, std::optional<T> lowest_trusted = std::nullopt);
  void defer_faint_ties(Tile<T> regrets, const Costs& costs);

  const Query& query_;
  const Plan<T>& plan_;
  const TileKernels<T>& kernels_;
  const std::unique_ptr<RawScores<T>> source_;
  const std::size_t tile_rows_;

  // These describe the current tile.
  const Batch* batch_ = nullptr;
  std::vector<std::size_t>* deferred_ = nullptr;
  std::size_t first_ = 0;
  std::size_t rows_ = 0;
  Tile<T> raw_{};
  // This is false if the latest weighing showed that no row has two faint regrets.
  bool may_have_faint_ties_ = true;
  // The tile that is ranked has the raw scores, or their sums over each class. ranking_ maps it to
  // scores.
  Tile<T> ranked_{};
  const Affine<T> ranking_;

  Arena arena_;
  T* class_scores_ = nullptr;
  double* scratch_ = nullptr;
  T* amounts_ = nullptr;
  T* risks_ = nullptr;
  T* best_ = nullptr;
  T* row_major_ = nullptr;
  std::int32_t* winners_ = nullptr;
  T* margins_ = nullptr;
  std::int32_t* margin_winners_ = nullptr;
};

extern template class TileScorer<float>;
extern template class TileScorer<double>;

}  // namespace fastbayes::detail
