// Sizes a tile and picks its kernels, for the dense path, the shortcut and the passes of training.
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
  // One row costs so many floating-point operations, or their equivalent.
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

// Finds squared distances with the kernel for this type of covariance. `work` has the size of x.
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
  constexpr std::size_t most_near_strips = 32;
  const Tuning& tuning = kernels().tuning;
  if (model_bytes <= tuning.near_model_bytes)
    return std::clamp<std::size_t>(tuning.tile_bytes / strip_bytes, 1, most_near_strips);
  // More strips mean fewer passes over the model, but push the tile itself out of the nearer
  // caches.
  constexpr std::size_t model_bytes_per_strip = 2 << 20;
  constexpr std::size_t least_far_strips = 2;
  constexpr std::size_t most_far_strips = 8;
  constexpr std::size_t most_far_tile_bytes = 4 << 20;
  const std::size_t wanted =
      std::clamp(model_bytes / model_bytes_per_strip, least_far_strips, most_far_strips);
  return std::clamp<std::size_t>(most_far_tile_bytes / strip_bytes, 1, wanted);
}

// A small model waits for the rows of a batch that is larger than the caches. Short tiles then
// overlap that wait with the arithmetic better, by more than their extra calls cost.
inline bool waits_for_memory(std::size_t rows, std::size_t row_bytes,
                             std::size_t products_per_feature) {
  constexpr std::size_t most_products_of_a_small_model = 16;
  return products_per_feature <= most_products_of_a_small_model &&
         rows > kernels().tuning.cached_batch_bytes / row_bytes;
}

// Returns what to prefetch during a tile of `count` rows from `first`: the `count` rows after them.
inline Upcoming upcoming_rows(const MatrixView& rows, std::size_t first, std::size_t count) {
  const auto address = reinterpret_cast<std::uintptr_t>(source_of(rows, first, 1).data);
  // If rows lie further apart than this, prefetching the bytes between them costs more than it
  // saves.
  constexpr std::ptrdiff_t most_bytes_per_column = 16;
  const bool dense =
      rows.column_bytes() > 0 && rows.row_bytes() >= rows.column_bytes() &&
      rows.row_bytes() <= most_bytes_per_column * static_cast<std::ptrdiff_t>(rows.columns());
  const std::size_t bytes = dense ? count * static_cast<std::size_t>(rows.row_bytes()) : 0;
  return {address + bytes, bytes};
}

}  // namespace fastbayes::detail
