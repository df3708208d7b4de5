// Follows links, checks the target and cleans up after a failure, in the same way on every system.
#include "platform/disk.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <string>
#include <system_error>

#include "platform/files.hpp"

namespace fastbayes::detail {
namespace {

namespace fs = std::filesystem;

struct Closer {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Closer>;

// Linux gives up on a chain of symbolic links at this length too.
constexpr int most_links = 40;

void require(bool succeeded, const char* what, const fs::path& path, int code = 0) {
  if (succeeded) return;
  throw fs::filesystem_error(what, path, {code != 0 ? code : errno, std::generic_category()});
}

}  // namespace

void write_atomically(const Bytes& bytes, const fs::path& path) {
  const char* const what = "cannot save";
  // Renaming onto a symbolic link or a device would replace it.
  fs::path target = fs::absolute(path);
  for (int links = 0; fs::is_symlink(target); ++links) {
    require(links < most_links, what, path, ELOOP);
    target = target.parent_path() / fs::read_symlink(target);
  }
  const fs::file_status old = fs::status(target);
  require(!fs::exists(old) || fs::is_regular_file(old), what, path,
          fs::is_directory(old) ? EISDIR : EINVAL);
  require(!fs::exists(old) || may_write(target), what, path);

  const fs::path temporary =
      target.parent_path() / (".fastbayes-" + std::to_string(std::random_device()()) + ".tmp");
  File file(create_file(temporary));
  require(file != nullptr, what, path);
  try {
    if (fs::exists(old)) inherit_access(file.get(), target);
    require(std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
                flush_to_disk(file.get()) && std::fclose(file.release()) == 0 &&
                replace_file(temporary, target),
            what, path);
  } catch (...) {
    // Windows removes no file that is open.
    file.reset();
    std::error_code ignored;
    fs::remove(temporary, ignored);
    throw;
  }
}

Bytes read_checked(const fs::path& path, std::size_t start_bytes,
                   const std::function<void(const Bytes&, std::size_t)>& check) {
  const char* const what = "cannot load";
  const File file(open_to_read(path));
  require(file != nullptr, what, path);
  Bytes bytes(start_bytes);
  bytes.resize(std::fread(bytes.data(), 1, start_bytes, file.get()));
  // The size is the open file's, since a save may meanwhile put another at the path.
  require(std::ferror(file.get()) == 0, what, path);
  const std::int64_t end = size_of_file(file.get());
  require(end >= 0, what, path);
  const auto size = static_cast<std::size_t>(end);
  check(bytes, std::max(size, bytes.size()));
  bytes.resize(size);
  std::rewind(file.get());
  bytes.resize(std::fread(bytes.data(), 1, size, file.get()));
  require(std::ferror(file.get()) == 0, what, path);
  return bytes;
}

}  // namespace fastbayes::detail
