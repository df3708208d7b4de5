// This file converts a Label to and from numbers and text, and spells labels and features for
// messages.
#include "fastbayes/label.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "fastbayes/error.hpp"
#include "support/text.hpp"

namespace fastbayes {

using detail::fail;

Label::Label(std::string text) : kind_(Kind::text), text_(std::move(text)) {}

std::int64_t Label::whole(double value) {
  if (value != std::floor(value) || !(std::abs(value) < 0x1p63)) {
    fail("the label ", value, " is not a whole number that fits 64 bits; labels name classes");
  }
  return static_cast<std::int64_t>(value);
}

std::int64_t Label::whole(std::uint64_t value) {
  if (value > static_cast<std::uint64_t>(std::numeric_limits<std::int64_t>::max())) {
    fail("the label ", std::to_string(value), " does not fit a signed 64-bit integer; use text");
  }
  return static_cast<std::int64_t>(value);
}

std::int64_t Label::number() const {
  if (is_text()) fail<LabelTypeError>("the label '", text_, "' is not a number");
  return number_;
}

const std::string& Label::text() const {
  if (!is_text()) fail<LabelTypeError>("the label ", to_string(), " is not text");
  return text_;
}

std::string Label::to_string() const {
  switch (kind_) {
    case Kind::boolean: return number_ != 0 ? "True" : "False";
    case Kind::integer: return std::to_string(number_);
    case Kind::real: return std::to_string(number_) + ".0";
    default: return text_;
  }
}

namespace detail {

std::string spelled(const Label& label) {
  return label.kind() == Label::Kind::text ? "'" + label.text() + "'" : label.to_string();
}

std::string listed(const std::vector<Label>& labels) {
  constexpr std::size_t most_shown = 12;
  const std::size_t shown = std::min(labels.size(), most_shown);
  std::string list;
  for (std::size_t i = 0; i < shown; ++i) list += text(i == 0 ? "" : ", ", labels[i]);
  return shown == labels.size() ? list : text(list, " and ", labels.size() - shown, " more");
}

std::string named_features(const std::vector<std::size_t>& features,
                           const std::vector<std::string>& names) {
  std::vector<Label> labels;
  labels.reserve(features.size());
  for (const std::size_t j : features) labels.push_back(names.empty() ? Label(j) : Label(names[j]));
  return text(features.size() == 1 ? "feature " : "features ", listed(labels));
}

}  // namespace detail
}  // namespace fastbayes
