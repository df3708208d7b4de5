// Reads and writes whole files. Failures throw std::filesystem::filesystem_error.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <vector>

namespace fastbayes::detail {

using Bytes = std::vector<std::uint8_t>;

// Writes beside the path, flushes to the disk and renames.
void write_atomically(const Bytes& bytes, const std::filesystem::path& path);

// Passes the file's first `start_bytes` and its size to `check`, and reads the rest only if that
// does not throw. So a large file of another kind is never read.
Bytes read_checked(const std::filesystem::path& path, std::size_t start_bytes,
                   const std::function<void(const Bytes&, std::size_t)>& check);

}  // namespace fastbayes::detail
