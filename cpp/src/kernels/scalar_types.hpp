// This header turns a ScalarType, which is known only at run time, into a C++ type.
#pragma once

#include <cstdint>

#include "fastbayes/scalar_type.hpp"

namespace fastbayes::detail {
namespace {

// Calls body with a zero of the C++ type that `type` names.
template <class Body>
void with_type(ScalarType type, Body body) {
  switch (type) {
    case ScalarType::float64: return body(double{});
    case ScalarType::float32: return body(float{});
    case ScalarType::int8: return body(std::int8_t{});
    case ScalarType::uint8: return body(std::uint8_t{});
    case ScalarType::int16: return body(std::int16_t{});
    case ScalarType::uint16: return body(std::uint16_t{});
    case ScalarType::int32: return body(std::int32_t{});
    case ScalarType::uint32: return body(std::uint32_t{});
    case ScalarType::int64: return body(std::int64_t{});
    case ScalarType::uint64: return body(std::uint64_t{});
  }
}

}  // namespace
}  // namespace fastbayes::detail
