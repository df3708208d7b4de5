// What the dense path and the shortcut share: the size of a tile, and its kernels.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "fastbayes/structure.hpp"
#include "kernels/table.hpp"
#include "support/rows.hpp"

namespace fastbayes::detail {

struct TileShape {
  std::size_t rows;
  // The cost of one row, in floating-point operations or their equivalent.
  double row_operations;
  // Fewer rows than this take no less time.
  std::size_t least_rows;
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
                    const Gaussians<T>& gaussians, T* work, T* out, Upcoming next) {
  if (type == CovarianceType::full) return tile.full_distances(x, gaussians, work, out, next);
  (type == CovarianceType::diag ? tile.diagonal_distances : tile.spherical_distances)(x, gaussians,
                                                                                      out, next);
}

// A tile's buffers fill half of the first-level cache while the model fits the second. A larger
// model comes from further away, so each of its panels should then serve several strips.
inline std::size_t strips_per_tile(std::size_t strip_bytes, std::size_t model_bytes) {
  constexpr std::size_t kibibyte = 1024;
  const Tuning& tuning = kernels().tuning;
  if (model_bytes <= tuning.near_model_bytes)
    return std::clamp<std::size_t>(tuning.tile_bytes / strip_bytes, 1, 32);
  return std::clamp<std::size_t>(4096 * kibibyte / strip_bytes, 1,
                                 std::clamp<std::size_t>(model_bytes >> 21, 2, 8));
}

// A small model waits for the rows of a batch that is larger than the caches. Short tiles then
// overlap that wait with the arithmetic better, by more than their extra calls cost.
inline bool waits_for_memory(std::size_t rows, std::size_t row_bytes,
                             std::size_t products_per_feature) {
  constexpr std::size_t most_products_of_a_small_model = 16;
  return products_per_feature <= most_products_of_a_small_model &&
         rows > kernels().tuning.cached_batch_bytes / row_bytes;
}

// The `count` rows after those that start at `first`.
inline Upcoming upcoming_rows(const MatrixView& rows, std::size_t first, std::size_t count) {
  const auto address = reinterpret_cast<std::uintptr_t>(source_of(rows, first, 1).data);
  // Prefetching the unused bytes between rows would cost more than it saves.
  const bool dense = rows.column_bytes() > 0 && rows.row_bytes() >= rows.column_bytes() &&
                     rows.row_bytes() <= 16 * static_cast<std::ptrdiff_t>(rows.columns());
  const std::size_t bytes = dense ? count * static_cast<std::size_t>(rows.row_bytes()) : 0;
  return {address + bytes, bytes};
}

}  // namespace fastbayes::detail
