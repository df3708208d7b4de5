// Finds a category's level from its text, or from the number that a row holds for it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "fastbayes/label.hpp"

namespace fastbayes::detail {

constexpr std::size_t max_levels = std::size_t{1} << 16;
constexpr std::size_t max_level_bytes = 1000;

// These stand in for a level's place. The first is also what a row holds for unseen text.
constexpr std::int32_t unseen_level = -1;
constexpr std::int32_t impossible_level = -2;

class LevelIndex {
 public:
  // Throws if the levels are past a limit, repeated, or of mixed kinds. `column` is for messages.
  LevelIndex(const std::vector<Label>& levels, const std::string& column);

  bool is_text() const { return is_text_; }
  // Returns whether float32 holds every level's number.
  bool suits_float() const { return suits_float_; }

  // Returns the place of a number's level. A finite number that is no level is unseen, unless the
  // levels are text. Anything else is impossible.
  std::int32_t place_of(double number) const {
    const double offset = number - first_;
    if (offset >= 0.0 && offset < run_) {
      const auto place = static_cast<std::int32_t>(offset);
      if (first_ + place == number) return place;
    }
    return place_outside_run(number);
  }
  // `levels` are those that the index was made from, and must be text.
  std::int32_t place_of_text(const std::vector<Label>& levels, std::string_view wanted) const;

 private:
  std::int32_t place_outside_run(double number) const;

  bool is_text_ = false;
  bool suits_float_ = true;
  // The first run_ levels have consecutive numbers from first_ on, and so need no search.
  double first_ = 0.0;
  double run_ = 0.0;
  // order_ has the places in the order of their levels. sorted_numbers_ has those levels' numbers,
  // unless they are text.
  std::vector<std::int32_t> order_;
  std::vector<double> sorted_numbers_;
};

}  // namespace fastbayes::detail
