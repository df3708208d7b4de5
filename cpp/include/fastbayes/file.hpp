// Saves and loads Moments, Models and Rules. The format has a version and checksums, and is the
// same on every CPU and in Python. docs/file-format.md describes it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

#include "fastbayes/execution.hpp"
#include "fastbayes/export.hpp"
#include "fastbayes/model.hpp"
#include "fastbayes/moments.hpp"
#include "fastbayes/rule.hpp"
#include "fastbayes/view.hpp"

namespace fastbayes {

/// The bytes cannot be loaded. A failure of the file system is a std::filesystem::filesystem_error.
class FASTBAYES_API FileFormatError : public std::runtime_error {
 public:
  enum class Reason : unsigned char {
    foreign,    ///< It is not a fastbayes file.
    truncated,  ///< It is shorter than its header says.
    altered,    ///< A checksum or a value is wrong.
    newer,      ///< It has a format version that this release does not know.
    other_type  ///< It is sound, but holds a type that cannot be loaded as the one asked for.
  };

  FileFormatError(Reason reason, const std::string& message)
      : std::runtime_error(message), reason_(reason) {}
  Reason reason() const noexcept { return reason_; }

 private:
  Reason reason_;
};

/// Returns the bytes that save() would write.
FASTBAYES_API std::vector<std::uint8_t> to_bytes(const Moments& moments);
FASTBAYES_API std::vector<std::uint8_t> to_bytes(const Model& model);
FASTBAYES_API std::vector<std::uint8_t> to_bytes(const Rule& rule);

/// Saving is atomic: if it fails or the process is killed, a file already at the path stays whole.
/// Throws std::filesystem::filesystem_error if the file cannot be written.
FASTBAYES_API void save(const Moments& moments, const std::filesystem::path& path);
FASTBAYES_API void save(const Model& model, const std::filesystem::path& path);
FASTBAYES_API void save(const Rule& rule, const std::filesystem::path& path);

/// T is Moments, Model or Rule. A saved Model may be loaded as a Rule, its rule of least error.
/// Throws FileFormatError for bytes that do not hold a sound T.
template <class T>
FASTBAYES_API T from_bytes(Span<const std::uint8_t> bytes, const Execution& execution = {});
/// Does the same with the bytes of a file.
/// Throws FileFormatError too, and std::filesystem::filesystem_error if the file cannot be read.
template <class T>
FASTBAYES_API T load(const std::filesystem::path& path, const Execution& execution = {});

}  // namespace fastbayes
