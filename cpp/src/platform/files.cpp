#include "platform/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#ifdef _WIN32
#include <io.h>
#include <windows.h>
#else
#include <unistd.h>
#endif

namespace fastbayes::detail {

namespace fs = std::filesystem;

#ifdef _WIN32

std::FILE* open_to_read(const fs::path& path) { return _wfopen(path.c_str(), L"rb"); }

std::FILE* create_file(const fs::path& path) {
  const int descriptor =
      _wopen(path.c_str(), _O_CREAT | _O_EXCL | _O_WRONLY | _O_BINARY | _O_NOINHERIT,
             _S_IREAD | _S_IWRITE);
  return descriptor < 0 ? nullptr : _fdopen(descriptor, "wb");
}

bool may_write(const fs::path& path) { return _waccess(path.c_str(), 2) == 0; }

std::int64_t size_of_file(std::FILE* file) {
  return _fseeki64(file, 0, SEEK_END) == 0 ? _ftelli64(file) : -1;
}

// A new file takes its access from its folder.
void inherit_access(std::FILE* /*file*/, const fs::path& /*older*/) {}

bool flush_to_disk(std::FILE* file) {
  return std::fflush(file) == 0 && _commit(_fileno(file)) == 0;
}

bool replace_file(const fs::path& from, const fs::path& to) {
  // A file cannot be replaced while something reads it, which seldom takes long.
  for (int tries = 0; tries < 100; ++tries) {
    if (MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH))
      return true;
    Sleep(10);
  }
  errno = EACCES;
  return false;
}

#else

std::FILE* open_to_read(const fs::path& path) { return std::fopen(path.c_str(), "rb"); }
std::FILE* create_file(const fs::path& path) { return std::fopen(path.c_str(), "wbx"); }
bool may_write(const fs::path& path) { return access(path.c_str(), W_OK) == 0; }

std::int64_t size_of_file(std::FILE* file) {
  return fseeko(file, 0, SEEK_END) == 0 ? ftello(file) : -1;
}

// Only a privileged process may give a file away; any other may still keep the group.
void inherit_access(std::FILE* file, const fs::path& older) {
  struct stat old {};
  if (stat(older.c_str(), &old) != 0) return;
  if (fchown(fileno(file), old.st_uid, old.st_gid) != 0) {
    [[maybe_unused]] const int result = fchown(fileno(file), static_cast<uid_t>(-1), old.st_gid);
  }
  fchmod(fileno(file), old.st_mode & 07777);
}

bool flush_to_disk(std::FILE* file) { return std::fflush(file) == 0 && fsync(fileno(file)) == 0; }

bool replace_file(const fs::path& from, const fs::path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) return false;
  // The file is whole either way, and some file systems cannot flush a folder.
  if (const int folder = open(to.parent_path().c_str(), O_RDONLY | O_CLOEXEC); folder >= 0) {
    fsync(folder);
    close(folder);
  }
  return true;
}

#endif

}  // namespace fastbayes::detail
