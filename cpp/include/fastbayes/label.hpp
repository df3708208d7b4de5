// Declares the names of classes and actions, and a column of them with one for each row.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "fastbayes/export.hpp"
#include "fastbayes/view.hpp"

namespace fastbayes {

/// A label names a class or an action. It is a boolean, an integer, a whole-number float or UTF-8
/// text, which it owns. Numbers compare by value whatever their kind, and sort before text.
class FASTBAYES_API Label {
 public:
  enum class Kind : unsigned char { boolean, integer, real, text };

  Label(std::string text);
  Label(std::string_view text) : Label(std::string(text)) {}
  Label(const char* text) : Label(std::string(text)) {}
  Label(std::nullptr_t) = delete;
  /// A char is refused, because it could mean text or a number.
  Label(char) = delete;
  /// Throws std::invalid_argument unless the value is a whole number in the range of std::int64_t.
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  Label(T value) {
    if constexpr (std::is_floating_point_v<T>) {
      kind_ = Kind::real;
      number_ = whole(static_cast<double>(value));
    } else if constexpr (std::is_unsigned_v<T>) {
      kind_ = std::is_same_v<T, bool> ? Kind::boolean : Kind::integer;
      number_ = whole(static_cast<std::uint64_t>(value));
    } else {
      number_ = static_cast<std::int64_t>(value);
    }
  }

  Kind kind() const noexcept { return kind_; }
  /// Throws LabelTypeError for text.
  std::int64_t number() const;
  /// Throws LabelTypeError for a number.
  const std::string& text() const;
  /// Returns a label of any kind as text, for display.
  std::string to_string() const;

  friend bool operator==(const Label& a, const Label& b) noexcept {
    return a.is_text() == b.is_text() && a.number_ == b.number_ && a.text_ == b.text_;
  }
  friend bool operator!=(const Label& a, const Label& b) noexcept { return !(a == b); }
  friend bool operator<(const Label& a, const Label& b) noexcept {
    if (a.is_text() != b.is_text()) return b.is_text();
    return a.is_text() ? a.text_ < b.text_ : a.number_ < b.number_;
  }

 private:
  friend struct detail::Access;
  static std::int64_t whole(double value);
  static std::int64_t whole(std::uint64_t value);
  bool is_text() const noexcept { return kind_ == Kind::text; }

  Kind kind_ = Kind::integer;
  // This is the array type in which Python held the label, so that it comes back in the same one.
  unsigned char storage_ = 0;
  std::int64_t number_ = 0;
  std::string text_;
};

/// Holds one label for each row, as codes that index a list of labels.
class FASTBAYES_API LabelColumn {
 public:
  /// Row i has the label labels[codes[i]]. The codes are viewed, not copied, so they must outlive
  /// the column.
  LabelColumn(Span<const std::uint32_t> codes, std::vector<Label> labels);
  LabelColumn(std::vector<std::uint32_t>&& codes, std::vector<Label> labels) = delete;

  /// Copies booleans. They need a constructor of their own, because the items of such a vector are
  /// proxies, which not every standard library lets become a Label.
  template <class Allocator>
  LabelColumn(const std::vector<bool, Allocator>& rows) {
    encode(rows.size(), [&rows](std::size_t row) { return Label(static_cast<bool>(rows[row])); });
  }

  /// Copies a container of integers, strings or anything else that makes a Label.
  template <class Container,
            class = std::enable_if_t<
                !std::is_convertible_v<const Container&, std::string> &&
                std::is_convertible_v<decltype(std::declval<const Container&>()[0]), Label>>>
  LabelColumn(const Container& rows) {
    encode(static_cast<std::size_t>(std::size(rows)),
           [&rows](std::size_t row) { return Label(rows[row]); });
  }

  Span<const std::uint32_t> codes() const noexcept {
    return own_codes_.empty() ? viewed_codes_ : Span<const std::uint32_t>(own_codes_);
  }
  const std::vector<Label>& labels() const noexcept { return labels_; }

 private:
  void encode(std::size_t rows, const std::function<Label(std::size_t)>& label_of);

  Span<const std::uint32_t> viewed_codes_;
  std::vector<std::uint32_t> own_codes_;
  std::vector<Label> labels_;
};

}  // namespace fastbayes
