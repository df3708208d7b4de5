// A *sink* describes the caller's array for results, whose type is known only at run time. The
// caller owns the array, and `size` counts its elements.
#pragma once

#include <cstddef>
#include <cstdint>

namespace fastbayes::detail {

// The elements are floats if `single` is set, and otherwise doubles.
struct RealSink {
  void* data = nullptr;
  std::size_t size = 0;
  bool single = false;
};

// Each element has item_bytes, and can stand for an index up to `largest`. With a table, item i of
// the table is written in place of index i, so that labels need no array of indices.
struct IndexSink {
  void* data = nullptr;
  std::size_t size = 0;
  std::size_t item_bytes = 0;
  std::uint64_t largest = 0;
  const void* table = nullptr;
};

}  // namespace fastbayes::detail
