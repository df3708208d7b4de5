// Finds the raw scores for the row path. It leaves the rows as rows, where a tile makes strips.
#pragma once

#include <cstddef>
#include <type_traits>

#include "scoring/query.hpp"
#include "support/aligned.hpp"

namespace fastbayes::detail {

template <class T>
const RowKernels<T>& row_kernels() {
  if constexpr (std::is_same_v<T, float>) {
    return kernels().rows32;
  } else {
    return kernels().rows64;
  }
}

// Returns the numbers from the start of one row to that of the next. They leave room for the
// kernels to write whole panels and whole vectors.
constexpr std::size_t padded_row(std::size_t length) {
  static_assert(spare_numbers * sizeof(float) % 64 == 0, "each row must start on a cache line");
  return round_up(length + panel_rows, spare_numbers);
}

// Returns how many numbers find_row_scores needs as room for so many rows.
inline std::size_t room_for_row_scores(const Query& query, std::size_t rows) {
  return 2 * rows * padded_row(query.features());
}

// A row that has NaN, infinity or a value that marks a missing feature gets scores that are not
// finite. There must be no more than most_rows_at_once rows.
template <class T>
void find_row_scores(const Query& query, Method method, const Source& rows, T* room, Rows<T> out);

}  // namespace fastbayes::detail
