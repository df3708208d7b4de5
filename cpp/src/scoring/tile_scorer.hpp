// The tile path: load, score, reduce and store a few strips of rows while they are in the cache.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <vector>

#include "kernels/table.hpp"
#include "scoring/query.hpp"
#include "support/arena.hpp"

namespace fastbayes::detail {

struct TileShape {
  std::size_t rows;
  // The cost of one row, in floating-point operations or their equivalent.
  double row_operations;
};

template <class T>
const TileKernels<T>& tile_kernels() {
  if constexpr (std::is_same_v<T, float>) {
    return kernels().tile32;
  } else {
    return kernels().tile64;
  }
}

template <class T>
void tile_distances(const TileKernels<T>& tile, CovarianceType type, Tile<T> x,
                    const Gaussians<T>& classes, T* work, T* out, Upcoming next) {
  if (type == CovarianceType::full) return tile.full_distances(x, classes, work, out, next);
  (type == CovarianceType::diag ? tile.diagonal_distances : tile.spherical_distances)(x, classes,
                                                                                      out, next);
}

// The multiply-adds for one row, and so the size of the packed model.
std::size_t weights_per_row(const Query& query, Method method);
std::size_t strips_per_tile(std::size_t strip_bytes, std::size_t model_bytes);
// The `count` rows after those that start at `first`.
Upcoming upcoming_rows(const MatrixView& rows, std::size_t first, std::size_t count);

// One thread's buffers for one query, in the precision T.
template <class T>
class TileScorer {
 public:
  static TileShape shape_for(const Query& query);

  // The query's rows and outputs may change between calls to score().
  TileScorer(const Query& query, TileShape shape);

  // Answers rows `first` up to `end`.
  void score(std::size_t first, std::size_t end);

 private:
  void score_tile();
  Tile<T> load(const T* centre);
  Tile<T> raw_scores(Method method);
  Tile<T> project();
  void reduce(Tile<T> raw);
  void decide(Tile<T> raw);
  void defer_faint_ties(Tile<T> regrets);
  void find_margins(Tile<T> distances);
  void find_winners(Tile<T> raw, Affine<T> scores);
  void defer_doubtful(bool all_scored, std::optional<T> lowest_trusted);
  void store(Tile<T> values);
  Upcoming upcoming() const;
  T* lane(Tile<T> tile, std::size_t row) const;

  const Query& query_;
  const TileKernels<T>& kernels_;
  const std::size_t tile_rows_;
  const Method method_;
  const Affine<T> scores_;

  // The current tile.
  std::size_t first_ = 0;
  std::size_t rows_ = 0;
  std::size_t strips_ = 0;
  // Rows that the row path must redo.
  std::vector<std::size_t> deferred_;
  std::size_t slow_rows_ = 0;

  Arena arena_;
  T* features_ = nullptr;
  T* work_ = nullptr;
  T* raw_ = nullptr;
  T* risks_ = nullptr;
  T* best_ = nullptr;
  T* row_major_ = nullptr;
  std::int32_t* winners_ = nullptr;
  // How far inside a class's outlier limit each row lies, at best.
  T* margins_ = nullptr;
  std::int32_t* margin_classes_ = nullptr;
};

extern template class TileScorer<float>;
extern template class TileScorer<double>;

}  // namespace fastbayes::detail
