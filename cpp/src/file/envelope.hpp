// Writes and checks a file's header, which is the same in every format version.
#pragma once

#include <cstddef>
#include <cstdint>

#include "file/bytes.hpp"

namespace fastbayes::detail {

constexpr std::size_t header_bytes = 32;

enum class Content : std::uint32_t { moments = 1, model = 2, rule = 3 };

// Puts the header in the first header_bytes of the bytes.
void seal(Bytes& bytes, Content content, std::uint32_t version);

// Checks a file by its first header_bytes and its size, and returns what it holds. Like the next
// function, it throws FileFormatError.
Content check_header(Span<const std::uint8_t> start, std::uint64_t size);
// Also checks the payload's checksum and content, and returns a reader at its start.
Reader open_payload(Span<const std::uint8_t> bytes, Content expected);

}  // namespace fastbayes::detail
