// A source finds a tile's raw scores: a squared distance or a linear score for each row and
// Gaussian. The plan picks a source, and TileScorer does all that follows without knowing which.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "scoring/plan.hpp"
#include "scoring/tiles.hpp"
#include "support/arena.hpp"

namespace fastbayes::detail {

// Locates the rows of one tile among those of their batch.
struct TileRows {
  const MatrixView& batch;
  std::size_t first;
  std::size_t count;

  Source source() const { return source_of(batch, first, count); }
};

// A row is an outlier if each of its values is above that Gaussian's limit.
template <class T>
struct OutlierTest {
  Tile<T> values;
  const T* limits;
};

// Transposes the rows into x, and subtracts the centre. A value that marks a gap becomes NaN. The
// marker must be seen as it is, so the centre is then subtracted in a second pass.
template <class T>
void load_centred(const TileKernels<T>& tile, const Query& query, const Source& rows,
                  const T* centre, T* staging, Tile<T> x) {
  if (!query.marks_missing()) return tile.load(rows, centre, staging, x.data);
  const Policy& policy = *query.policy;
  tile.load(rows, query.densities().zeros.as<T>(), staging, x.data);
  tile.blank(x, static_cast<T>(policy.marker), static_cast<T>(policy.narrow_marker), centre);
}

template <class T>
class RawScores {
 public:
  RawScores() = default;
  RawScores(const RawScores&) = delete;
  RawScores& operator=(const RawScores&) = delete;
  virtual ~RawScores() = default;

  // Fills out.raw. A source that ranks as it goes fills the rest of `out` too, and returns whether
  // every row has a winner.
  virtual std::optional<bool> find(const TileRows& rows, const Ranking<T>& out) = 0;
  // Returns the test for the rows of the latest find(). Only a query that finds outliers may ask.
  virtual OutlierTest<T> outlier_test(const TileRows& rows, Tile<T> raw);
};

// Transposes the rows into strips, and runs the kernels of the plan's method on those.
template <class T>
class DenseScores : public RawScores<T> {
 public:
  DenseScores(const Query& query, const Plan<T>& plan, std::size_t tile_rows);

  std::optional<bool> find(const TileRows& rows, const Ranking<T>& out) override;
  OutlierTest<T> outlier_test(const TileRows& rows, Tile<T> raw) override;

 protected:
  virtual void find_by(Method method, const TileRows& rows, Tile<T> out);
  // Returns the rows less the centre, in features_. A value that marks a gap becomes NaN.
  virtual Tile<T> load(const TileRows& rows, std::size_t strips, const T* centre);
  Upcoming upcoming(const TileRows& rows) const;

  const Query& query_;
  const Plan<T>& plan_;
  const TileKernels<T>& kernels_;
  T* features_ = nullptr;
  T* work_ = nullptr;

 private:
  const std::size_t tile_rows_;
  Arena arena_;
  T* distances_ = nullptr;
};

// Makes the source that the plan picks for rows like these.
template <class T>
std::unique_ptr<RawScores<T>> make_raw_scores(const Query& query, const Plan<T>& plan,
                                              const MatrixView& like, std::size_t tile_rows);

extern template class RawScores<float>;
extern template class RawScores<double>;
extern template class DenseScores<float>;
extern template class DenseScores<double>;

}  // namespace fastbayes::detail
