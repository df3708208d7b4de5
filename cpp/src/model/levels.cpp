// Checks a column's levels, and sorts them so that those outside the consecutive run are found by
// bisection.
#include "model/levels.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fastbayes/error.hpp"
#include "support/text.hpp"

namespace fastbayes::detail {
namespace {

bool is_text_level(const Label& level) { return level.kind() == Label::Kind::text; }

void check_level(const Label& level, const std::string& column) {
  if (!is_text_level(level)) {
    if (std::abs(static_cast<double>(level.number())) < 0x1p53) return;
    fail(column, " has the level ", level, ", which float64 cannot tell from its neighbours; ",
         "convert the column to text");
  }
  const std::string& words = level.text();
  if (words.size() > max_level_bytes) {
    fail(column, " has a level of ", words.size(), " bytes, past the limit of ", max_level_bytes,
         "; shorten its levels, or leave it out");
  }
  if (words.empty()) fail(column, " has an empty level; give NaN for such a gap");
  if (words.find('\0') != std::string::npos)
    fail(column, " has a level with a NUL character, which C would take for its end; remove it");
}

}  // namespace

LevelIndex::LevelIndex(const std::vector<Label>& levels, const std::string& column) {
  if (levels.empty()) return;
  if (levels.size() > max_levels) {
    fail(column, " has ", levels.size(), " levels, past the limit of ", max_levels,
         "; merge the rare ones, or leave it out");
  }
  is_text_ = is_text_level(levels.front());
  for (const Label& level : levels) {
    if (is_text_level(level) != is_text_)
      fail<LabelTypeError>("the levels of ", column, " mix text and numbers; make them all text");
    check_level(level, column);
  }
  const auto level_at = [&](std::int32_t place) -> const Label& {
    return levels[static_cast<std::size_t>(place)];
  };
  order_.resize(levels.size());
  std::iota(order_.begin(), order_.end(), 0);
  std::sort(order_.begin(), order_.end(),
            [&](std::int32_t a, std::int32_t b) { return level_at(a) < level_at(b); });
  for (std::size_t i = 1; i < order_.size(); ++i) {
    if (level_at(order_[i - 1]) == level_at(order_[i]))
      fail(column, " has the level ", level_at(order_[i]), " twice");
  }
  if (is_text_) {
    run_ = static_cast<double>(levels.size());
    return;
  }
  for (const std::int32_t place : order_) {
    const auto number = static_cast<double>(level_at(place).number());
    sorted_numbers_.push_back(number);
    suits_float_ = suits_float_ && static_cast<float>(number) == number;
  }
  first_ = static_cast<double>(levels.front().number());
  for (const Label& level : levels) {
    if (static_cast<double>(level.number()) != first_ + run_) break;
    run_ += 1.0;
  }
}

std::int32_t LevelIndex::place_outside_run(double number) const {
  if (is_text_) return number == unseen_level ? unseen_level : impossible_level;
  if (!std::isfinite(number)) return impossible_level;
  const auto found = std::lower_bound(sorted_numbers_.begin(), sorted_numbers_.end(), number);
  if (found == sorted_numbers_.end() || *found != number) return unseen_level;
  return order_[static_cast<std::size_t>(found - sorted_numbers_.begin())];
}

std::int32_t LevelIndex::place_of_text(const std::vector<Label>& levels,
                                       std::string_view wanted) const {
  const auto text_at = [&](std::int32_t place) -> std::string_view {
    return levels[static_cast<std::size_t>(place)].text();
  };
  const auto found = std::partition_point(
      order_.begin(), order_.end(), [&](std::int32_t place) { return text_at(place) < wanted; });
  return found != order_.end() && text_at(*found) == wanted ? *found : unseen_level;
}

}  // namespace fastbayes::detail
