// Implements each call twice: first for Windows, and then for POSIX systems.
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

namespace {

// Windows can neither replace a file that is being read nor open one that is being replaced. Such a
// clash seldom lasts long, so a call is tried again, for up to a second.
constexpr int most_tries = 100;
constexpr DWORD milliseconds_between_tries = 10;

int errno_for(DWORD error) {
  switch (error) {
    case ERROR_ACCESS_DENIED:
    case ERROR_SHARING_VIOLATION: return EACCES;
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND: return ENOENT;
    default: return EIO;
  }
}

template <class Attempt>
bool patiently(Attempt attempt) {
  for (int tries = 1; !attempt(); ++tries) {
    errno = errno_for(GetLastError());
    if (errno != EACCES || tries == most_tries) return false;
    Sleep(milliseconds_between_tries);
  }
  return true;
}

}  // namespace

std::FILE* open_to_read(const fs::path& path) {
  HANDLE file = INVALID_HANDLE_VALUE;
  const bool is_open = patiently([&] {
    file = CreateFileW(path.c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE, nullptr,
                       OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, nullptr);
    return file != INVALID_HANDLE_VALUE;
  });
  return is_open ? _fdopen(_open_osfhandle(reinterpret_cast<intptr_t>(file), _O_RDONLY), "rb")
                 : nullptr;
}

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
  return patiently([&] {
    return MoveFileExW(from.c_str(), to.c_str(),
                       MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH);
  });
}

#else

namespace {

bool reach_the_medium(int descriptor) {
#ifdef F_FULLFSYNC
  // On macOS, fsync leaves the data in the drive's own cache, where a loss of power destroys it.
  // Some file systems, such as those on a network, offer nothing stronger than fsync.
  if (fcntl(descriptor, F_FULLFSYNC) == 0) return true;
  if (errno != ENOTSUP && errno != ENOTTY && errno != EINVAL) return false;
#endif
  return fsync(descriptor) == 0;
}

}  // namespace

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

bool flush_to_disk(std::FILE* file) {
  return std::fflush(file) == 0 && reach_the_medium(fileno(file));
}

bool replace_file(const fs::path& from, const fs::path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) return false;
  // The file is whole either way, and some file systems cannot flush a folder.
  if (const int folder = open(to.parent_path().c_str(), O_RDONLY | O_CLOEXEC); folder >= 0) {
    reach_the_medium(folder);
    close(folder);
  }
  return true;
}

#endif

}  // namespace fastbayes::detail
