#include "platform/disk.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <string>
#include <system_error>

namespace fastbayes::detail {
namespace {

namespace fs = std::filesystem;

struct Closer {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Closer>;

void require(bool succeeded, const char* what, const fs::path& path, int code = 0) {
  if (succeeded) return;
  throw fs::filesystem_error(what, path, {code != 0 ? code : errno, std::generic_category()});
}

// Makes a rename outlast a loss of power. The file is whole either way, and some file systems
// cannot do this, so a failure is not an error.
void flush_folder(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

// Only a privileged process may give a file away; any other may still keep the group.
void copy_owner(const fs::path& from, int descriptor) {
  struct stat old {};
  if (stat(from.c_str(), &old) != 0 || fchown(descriptor, old.st_uid, old.st_gid) == 0) return;
  [[maybe_unused]] const int result = fchown(descriptor, static_cast<uid_t>(-1), old.st_gid);
}

}  // namespace

void write_atomically(const Bytes& bytes, const fs::path& path) {
  const char* const what = "cannot save";
  // Renaming onto a symbolic link or a device would replace it.
  fs::path target = fs::absolute(path);
  for (int links = 0; fs::is_symlink(target); ++links) {
    require(links < 40, what, path, ELOOP);
    target = target.parent_path() / fs::read_symlink(target);
  }
  const fs::file_status old = fs::status(target);
  require(!fs::exists(old) || fs::is_regular_file(old), what, path,
          fs::is_directory(old) ? EISDIR : EINVAL);
  require(!fs::exists(old) || access(target.c_str(), W_OK) == 0, what, path);

  const fs::path temporary =
      target.parent_path() / (".fastbayes-" + std::to_string(std::random_device()()) + ".tmp");
  File file(std::fopen(temporary.c_str(), "wbx"));
  require(file != nullptr, what, path);
  try {
    if (fs::exists(old)) {
      copy_owner(target, fileno(file.get()));
      fs::permissions(temporary, old.permissions());
    }
    require(std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
                std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0 &&
                std::fclose(file.release()) == 0,
            what, path);
    fs::rename(temporary, target);
  } catch (...) {
    std::remove(temporary.c_str());
    throw;
  }
  flush_folder(target.parent_path());
}

Bytes read_checked(const fs::path& path, std::size_t start_bytes,
                   const std::function<void(const Bytes&, std::size_t)>& check) {
  const char* const what = "cannot load";
  const File file(std::fopen(path.c_str(), "rb"));
  require(file != nullptr, what, path);
  Bytes bytes(start_bytes);
  bytes.resize(std::fread(bytes.data(), 1, start_bytes, file.get()));
  // The size is the open file's, since a save may meanwhile put another at the path.
  require(std::ferror(file.get()) == 0 && fseeko(file.get(), 0, SEEK_END) == 0, what, path);
  const auto size = static_cast<std::size_t>(ftello(file.get()));
  check(bytes, std::max(size, bytes.size()));
  bytes.resize(size);
  std::rewind(file.get());
  bytes.resize(std::fread(bytes.data(), 1, size, file.get()));
  require(std::ferror(file.get()) == 0, what, path);
  return bytes;
}

}  // namespace fastbayes::detail
