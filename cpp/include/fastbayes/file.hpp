// One versioned, checksummed format for Moments, Model and Rule, the same on every CPU and in
// Python. docs/file-format.md describes it.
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

/// Bytes that cannot be loaded. Failures of the file system are std::filesystem::filesystem_error.
class FASTBAYES_API FileFormatError : public std::runtime_error {
 public:
  enum class Reason : unsigned char {
    foreign,    ///< Not a fastbayes file.
    truncated,  ///< Shorter than it says.
    altered,    ///< A checksum or a value is wrong.
    newer,      ///< Of a later format version.
    other_type  ///< Sound, but it holds another of the three types.
  };

  FileFormatError(Reason reason, const std::string& message)
      : std::runtime_error(message), reason_(reason) {}
  Reason reason() const noexcept { return reason_; }

 private:
  Reason reason_;
};

FASTBAYES_API std::vector<std::uint8_t> to_bytes(const Moments& moments);
FASTBAYES_API std::vector<std::uint8_t> to_bytes(const Model& model);
FASTBAYES_API std::vector<std::uint8_t> to_bytes(const Rule& rule);

/// Atomic: if it fails or the process is killed, a file already at the path stays whole.
/// Throws std::filesystem::filesystem_error if the file cannot be written.
FASTBAYES_API void save(const Moments& moments, const std::filesystem::path& path);
FASTBAYES_API void save(const Model& model, const std::filesystem::path& path);
FASTBAYES_API void save(const Rule& rule, const std::filesystem::path& path);

/// T is Moments, Model or Rule. A saved Model may be loaded as a Rule, its rule of least error.
/// Throws FileFormatError for bytes that do not hold a sound T.
template <class T>
FASTBAYES_API T from_bytes(Span<const std::uint8_t> bytes, const Execution& execution = {});
/// Throws that too, and std::filesystem::filesystem_error if the file cannot be read.
template <class T>
FASTBAYES_API T load(const std::filesystem::path& path, const Execution& execution = {});

}  // namespace fastbayes
