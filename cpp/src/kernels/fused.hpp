// This kernel takes the caller's rows to their winners in one pass, under the linear form of a few
// classes. A pass of its own for the transposition would cost as much as the arithmetic, and leave
// memory idle.
//
// One vector of rows is in the registers at a time. Each lane runs the operations of the tile
// kernels in their order, so the bits are the same.
#pragma once

#include "kernels/reductions.hpp"
#include "kernels/transpose.hpp"

namespace fastbayes::detail {
namespace {

// Adds a piece's columns, times their slopes, to each class's sum. It skips the first `done`
// columns, which an earlier piece has added, and the first class, whose slopes are zero.
template <class T, size_t Classes>
FASTBAYES_INLINE void add_columns(const Vector<T>* columns, size_t done, const T* slopes,
                                  size_t panel_size, Vector<T>* sums) {
#pragma GCC unroll 4
  for (size_t i = 0; i < piece_size<T>; ++i) {
    if (i < done) continue;
#pragma GCC unroll 16
    for (size_t k = 1; k < Classes; ++k) {
      const T slope = slopes[k / panel_rows * panel_size + i * panel_rows + k % panel_rows];
      sums[k] += broadcast(slope) * columns[i];
    }
  }
}

// Rotates the vector, so that the lanes after the first `count` come to the front.
template <class T>
FASTBAYES_INLINE Vector<T> without_first_lanes(Vector<T> values, size_t count) {
  T twice[2 * lanes<T>];
  write_part(twice, 0, values);
  write_part(twice, 1, values);
  return read<Vector<T>>(twice + count);
}

template <class T, size_t Classes>
FASTBAYES_NOINLINE bool fused_linear_for(Source source, const T* centre, const T* panels,
                                         Ranking<T> out) {
  constexpr size_t size = piece_size<T>;
  constexpr size_t run = pieces_at_once * size;
  static_assert(pieces_at_once <= 2, "The runs must leave at most one whole piece.");
  // The rows are prefetched about this far ahead, rounded up to whole vectors of rows.
  constexpr size_t lookahead_bytes = 2048;
  const size_t d = source.columns;
  const size_t odd_columns = d % size;
  const size_t vectors_ahead = 1 + lookahead_bytes / (d * vector_bytes);
  const auto lookahead =
      static_cast<std::uintptr_t>(times(vectors_ahead * lanes<T>, source.row_bytes));
  const Affine<T> score{1, out.score.offsets};
  Words all_won = ~Words{};

  for (size_t row = 0; row < source.rows; row += lanes<T>) {
    // A last vector that the rows do not fill starts early, and its repeated rows are dropped
    // below.
    const size_t overlap = lanes<T> - smaller(lanes<T>, source.rows - row);
    const char* rows =
        source.data + (times(row, source.row_bytes) - times(overlap, source.row_bytes));
    std::uintptr_t ahead = reinterpret_cast<std::uintptr_t>(rows) + lookahead;
    Vector<T> sums[Classes] = {};
    const auto add = [&](auto pieces, size_t first, size_t done) __attribute__((always_inline)) {
      Vector<T> columns[pieces.value * size];
      read_columns<T, pieces.value, true>(rows + first * sizeof(T), source.row_bytes,
                                          centre + first, columns);
      for (size_t at = 0; at < sizeof columns; at += cache_line_bytes) prefetch(ahead + at);
      ahead += sizeof columns;
#pragma GCC unroll 2
      for (size_t at = 0; at < pieces.value * size; at += size) {
        add_columns<T, Classes>(columns + at, done, panels + (first + at) * panel_rows,
                                d * panel_rows, sums);
      }
    };
    size_t first = 0;
    for (; first + run <= d; first += run) add(Count<pieces_at_once>{}, first, 0);
    if (pieces_at_once > 1 && first + size <= d) add(Count<1>{}, first, 0);
    // The last piece overlaps the one before, so that it does not reach past the row.
    if (odd_columns != 0) add(Count<1>{}, d - size, size - odd_columns);
    if (overlap != 0) {
#pragma GCC unroll 16
      for (size_t k = 1; k < Classes; ++k) sums[k] = without_first_lanes<T>(sums[k], overlap);
    }

    T* raw = strip_of(out.raw.data, Classes, row / strip_rows<T>) + row % strip_rows<T>;
    Leader<T> leader;
    leader.start(sums[0], score);
    write(raw, sums[0]);
#pragma GCC unroll 16
    for (size_t k = 1; k < Classes; ++k) {
      leader.challenge(sums[k], score, k, broadcast(static_cast<std::int32_t>(k)));
      write(raw + k * strip_rows<T>, sums[k]);
    }
    all_won &= leader.finish(out.index + row, out.best + row);
  }
  return all_set(all_won);
}

template <class T>
bool fused_linear(const Source& source, const T* centre, const T* panels, const Ranking<T>& out) {
  static_assert(least_fused_row_bytes == piece_bytes);
  // The vectors that no row reaches get ordinary numbers, for the steps that follow.
  const size_t reached = (source.rows + lanes<T> - 1) / lanes<T> * lanes<T>;
  for (size_t row = reached; row % strip_rows<T> != 0; row += lanes<T>) {
    T* raw = strip_of(out.raw.data, out.raw.lines, row / strip_rows<T>) + row % strip_rows<T>;
    for (size_t k = 0; k < out.raw.lines; ++k) write(raw + k * strip_rows<T>, Vector<T>{});
    write(out.index + row, Indices<T>{});
    write(out.best + row, Vector<T>{});
  }
  bool all_won = false;
  with_count<most_fused_classes - 1>(out.raw.lines - 1, [&](auto others) {
    all_won = fused_linear_for<T, others.value + 1>(source, centre, panels, out);
  });
  return all_won;
}

}  // namespace
}  // namespace fastbayes::detail
