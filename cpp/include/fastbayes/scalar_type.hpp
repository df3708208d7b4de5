// Names the types of number that rows may hold.
#pragma once

namespace fastbayes {

/// Rows may hold numbers of these types, in the machine's byte order.
enum class ScalarType : unsigned char {
  float64,
  float32,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64
};

}  // namespace fastbayes
