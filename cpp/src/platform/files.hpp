// The few calls on files that differ between POSIX and Windows. Failures set errno.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>

namespace fastbayes::detail {

std::FILE* open_to_read(const std::filesystem::path& path);
// Fails if there is one already.
std::FILE* create_file(const std::filesystem::path& path);
bool may_write(const std::filesystem::path& path);
// Leaves the position at the end. Negative on failure.
std::int64_t size_of_file(std::FILE* file);
// Gives it the owner and permissions of an older file, as far as the system lets it.
void inherit_access(std::FILE* file, const std::filesystem::path& older);
bool flush_to_disk(std::FILE* file);
// Atomically, and so that it outlasts a loss of power.
bool replace_file(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace fastbayes::detail
