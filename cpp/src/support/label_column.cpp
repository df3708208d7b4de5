// This file checks the codes of a LabelColumn, or makes them by numbering the labels in the order
// in which they first occur.
#include <algorithm>
#include <map>

#include "fastbayes/label.hpp"
#include "support/checks.hpp"
#include "support/text.hpp"

namespace fastbayes {

using detail::fail;

LabelColumn::LabelColumn(Span<const std::uint32_t> codes, std::vector<Label> labels)
    : viewed_codes_(codes), labels_(std::move(labels)) {
  detail::check_class_count(labels_.size());
  for (const Label& label : labels_) detail::check_same_kind(labels_.front(), label);
  // Each code is compared with the count, in place of finding their maximum, so that the loop is
  // vectorised on every CPU. Not all of them have a vector maximum of unsigned numbers.
  const auto count = static_cast<std::uint32_t>(labels_.size());
  std::uint32_t any_past = 0;
  for (const std::uint32_t code : codes) any_past |= 0 - static_cast<std::uint32_t>(code >= count);
  if (any_past != 0) {
    const std::uint32_t largest = *std::max_element(codes.begin(), codes.end());
    fail("the code ", std::size_t{largest}, " is past the ", labels_.size(), " labels");
  }
}

void LabelColumn::encode(std::size_t rows, const std::function<Label(std::size_t)>& label_of) {
  std::map<Label, std::uint32_t> code_of;
  own_codes_.reserve(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    const Label label = label_of(row);
    if (row != 0) detail::check_same_kind(labels_.front(), label);
    const auto [entry, is_new] =
        code_of.try_emplace(label, static_cast<std::uint32_t>(labels_.size()));
    if (is_new) {
      labels_.push_back(label);
      detail::check_class_count(labels_.size());
    }
    own_codes_.push_back(entry->second);
  }
}

}  // namespace fastbayes
