// Where results go.
#pragma once

#include <cstddef>
#include <cstdint>

namespace fastbayes::detail {

struct RealSink {
  void* data = nullptr;
  std::size_t size = 0;
  bool single = false;
};

// With a table, item i of the table is written in place of index i, so that labels need no array
// of indices.
struct IndexSink {
  void* data = nullptr;
  std::size_t size = 0;
  std::size_t item_bytes = 0;
  std::uint64_t largest = 0;
  const void* table = nullptr;
};

}  // namespace fastbayes::detail
