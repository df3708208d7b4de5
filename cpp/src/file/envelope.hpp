// The header, which is the same in every format version.
#pragma once

#include <cstddef>
#include <cstdint>

#include "file/bytes.hpp"

namespace fastbayes::detail {

constexpr std::size_t header_bytes = 32;

enum class Content : std::uint32_t { moments = 1, model = 2, rule = 3 };

// Puts the header in the first header_bytes of the bytes.
void seal(Bytes& bytes, Content content, std::uint32_t version);

// From up to header_bytes of a file's start, and its size. Throws FileFormatError.
Content check_header(Span<const std::uint8_t> start, std::uint64_t size);
// Checks everything.
Reader open_payload(Span<const std::uint8_t> bytes, Content expected);

}  // namespace fastbayes::detail
