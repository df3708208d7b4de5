// Defines the public calls that save and load, by joining the envelope, the payload and the disk.
#include "fastbayes/file.hpp"

#include <type_traits>

#include "fastbayes/internal.hpp"
#include "file/envelope.hpp"
#include "file/payload.hpp"
#include "kernels/table.hpp"
#include "platform/disk.hpp"
#include "support/parallel.hpp"

namespace fastbayes {
namespace {

using detail::Bytes;
using detail::Content;

template <class T>
struct Format;
template <>
struct Format<Moments> {
  static constexpr Content content = Content::moments;
  static constexpr auto read = detail::read_moments;
};
template <>
struct Format<Model> {
  static constexpr Content content = Content::model;
  static constexpr auto read = detail::read_model;
};
template <>
struct Format<Rule> {
  static constexpr Content content = Content::rule;
  static constexpr auto read = detail::read_rule;
};

template <class T>
Bytes sealed(const T& object) {
  detail::Writer out{Bytes(detail::header_bytes)};
  detail::write(out, object);
  detail::seal(out.bytes, Format<T>::content, out.version);
  return std::move(out.bytes);
}

}  // namespace

Bytes to_bytes(const Moments& moments) { return sealed(moments); }
Bytes to_bytes(const Model& model) { return sealed(model); }
Bytes to_bytes(const Rule& rule) { return sealed(rule); }

void save(const Moments& moments, const std::filesystem::path& path) {
  detail::write_atomically(sealed(moments), path);
}
void save(const Model& model, const std::filesystem::path& path) {
  detail::write_atomically(sealed(model), path);
}
void save(const Rule& rule, const std::filesystem::path& path) {
  detail::write_atomically(sealed(rule), path);
}

Bytes internal::read_saved(const std::filesystem::path& path) {
  return detail::read_checked(path, detail::header_bytes, [](const Bytes& start, std::size_t size) {
    detail::check_header(start, size);
  });
}

internal::Saved internal::any_from_bytes(Span<const std::uint8_t> bytes,
                                         const Execution& execution) {
  switch (detail::check_header(bytes, bytes.size())) {
    case Content::moments: return std::make_unique<Moments>(from_bytes<Moments>(bytes, execution));
    case Content::model: return from_bytes<Model>(bytes, execution);
    case Content::rule: break;
  }
  return from_bytes<Rule>(bytes, execution);
}

template <class T>
T from_bytes(Span<const std::uint8_t> bytes, const Execution& execution) {
  // These may throw too, and are not the file's fault.
  detail::check_threads(execution);
  detail::kernels();
  if constexpr (std::is_same_v<T, Rule>) {
    if (detail::check_header(bytes, bytes.size()) == Content::model)
      return Rule(from_bytes<Model>(bytes, execution));
  }
  detail::Reader in = detail::open_payload(bytes, Format<T>::content);
  try {
    T object = Format<T>::read(in, execution);
    if (!in.at_end()) detail::fail("bytes follow the last value");
    return object;
  } catch (const std::invalid_argument& error) {
    throw FileFormatError(FileFormatError::Reason::altered,
                          detail::text("the file was altered: ", error.what()));
  }
}

template <class T>
T load(const std::filesystem::path& path, const Execution& execution) {
  return from_bytes<T>(internal::read_saved(path), execution);
}

template Moments from_bytes<Moments>(Span<const std::uint8_t>, const Execution&);
template Model from_bytes<Model>(Span<const std::uint8_t>, const Execution&);
template Rule from_bytes<Rule>(Span<const std::uint8_t>, const Execution&);
template Moments load<Moments>(const std::filesystem::path&, const Execution&);
template Model load<Model>(const std::filesystem::path&, const Execution&);
template Rule load<Rule>(const std::filesystem::path&, const Execution&);

}  // namespace fastbayes
