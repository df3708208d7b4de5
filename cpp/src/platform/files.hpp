// Declares the few calls on files that differ between POSIX and Windows. Failures set errno.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>

namespace fastbayes::detail {

std::FILE* open_to_read(const std::filesystem::path& path);
// Fails if the path exists already.
std::FILE* create_file(const std::filesystem::path& path);
bool may_write(const std::filesystem::path& path);
// Returns the size, or -1 on failure. It leaves the file's position at the end.
std::int64_t size_of_file(std::FILE* file);
// Gives the file the owner and permissions of an older file, as far as the system lets it.
void inherit_access(std::FILE* file, const std::filesystem::path& older);
bool flush_to_disk(std::FILE* file);
// Renames atomically, and so that the change outlasts a loss of power.
bool replace_file(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace fastbayes::detail
