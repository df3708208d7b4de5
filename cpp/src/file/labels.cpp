// Stores each label with the NumPy type that it came in, and refuses one that its type cannot hold.
#include "file/labels.hpp"

#include <limits>

#include "api/access.hpp"

namespace fastbayes::detail {
namespace {

// These are the NumPy types that docs/file-format.md lists, in the order of their codes.
enum Storage : std::uint8_t {
  usual,
  int8,
  int16,
  int32,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  float32,
  object,
  bytes,
  strings
};

template <class Integer>
bool in_range_of(std::int64_t number) {
  return number >= std::numeric_limits<Integer>::min() &&
         number <= std::numeric_limits<Integer>::max();
}

// Tells whether a float with so many binary digits holds the number exactly.
bool is_exact_in(int digits, std::int64_t number) {
  std::uint64_t odd = number < 0 ? -static_cast<std::uint64_t>(number) : number;
  while (odd != 0 && odd % 2 == 0) odd /= 2;
  return odd >> digits == 0;
}

bool holds(std::uint8_t storage, Label::Kind kind, std::int64_t number) {
  const bool integer = kind == Label::Kind::integer;
  const bool real = kind == Label::Kind::real;
  switch (storage) {
    case usual:
    case object: return real ? is_exact_in(53, number) : integer || number == 0 || number == 1;
    case int8: return integer && in_range_of<std::int8_t>(number);
    case int16: return integer && in_range_of<std::int16_t>(number);
    case int32: return integer && in_range_of<std::int32_t>(number);
    case uint8: return integer && in_range_of<std::uint8_t>(number);
    case uint16: return integer && in_range_of<std::uint16_t>(number);
    case uint32: return integer && in_range_of<std::uint32_t>(number);
    case uint64: return integer && number >= 0;
    case float16: return real && is_exact_in(11, number) && number >= -65504 && number <= 65504;
    case float32: return real && is_exact_in(24, number);
    case bytes:
    case strings: return kind == Label::Kind::text;
    default: return false;
  }
}

}  // namespace

void write_label(Writer& out, const Label& label) {
  out.value(label.kind());
  out.value(Access::storage(label));
  if (label.kind() == Label::Kind::text) {
    out.list(label.text());
  } else {
    out.value(label.number());
  }
}

void write_labels(Writer& out, const std::vector<Label>& labels) {
  write_each(out, labels, write_label);
}

Label read_label(Reader& in) {
  const auto kind = static_cast<Label::Kind>(in.below(4));
  const auto storage = in.value<std::uint8_t>();
  const bool is_text = kind == Label::Kind::text;
  const Label label = is_text ? Label(in.list<std::string>()) : Label(in.value<std::int64_t>());
  if (!holds(storage, kind, is_text ? 0 : label.number())) {
    fail("the label ", label, " does not fit the type that it is stored as");
  }
  return Access::stored_as(label, kind, storage);
}

std::vector<Label> read_labels(Reader& in) { return read_each(in, least_label_bytes, read_label); }

}  // namespace fastbayes::detail
