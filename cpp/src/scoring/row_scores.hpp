// The source of raw scores for a few rows. It leaves them as rows, where the others make strips.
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

// From one row to the next, with the kernels' spare numbers. Each row starts on a cache line.
constexpr std::size_t padded_row(std::size_t length) {
  return round_up(length + panel_rows, spare_numbers);
}

// How many numbers find_row_scores needs as room for so many rows.
inline std::size_t room_for_row_scores(const Query& query, std::size_t rows) {
  return 2 * rows * padded_row(query.features());
}

// A row that has NaN, infinity or a value that marks a missing feature gets scores that are not
// finite. The rows must be no more than most_rows_at_once.
template <class T>
void find_row_scores(const Query& query, Method method, const Source& rows, T* room, Rows<T> out);

}  // namespace fastbayes::detail
