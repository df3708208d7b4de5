// This file spells numbers and counts for messages, and words NonFiniteError. label.cpp spells the
// labels.
#include "support/text.hpp"

#include <array>
#include <cmath>
#include <cstdio>

#include "fastbayes/error.hpp"

namespace fastbayes {

NonFiniteError::NonFiniteError(std::size_t row, std::size_t column, double value)
    : std::invalid_argument(detail::text("row ", row, ", column ", column, " is ", value,
                                         "; drop the row or fill the value in")),
      row_(row),
      column_(column),
      value_(value) {}

namespace detail {

std::string spelled(double value) {
  if (std::isnan(value)) return "NaN";
  std::array<char, 32> digits{};
  std::snprintf(digits.data(), digits.size(), "%.10g", value);
  return digits.data();
}

std::string counted(double count, const char* noun) {
  return text(count, " ", noun, count == 1.0 ? "" : "s");
}

}  // namespace detail
}  // namespace fastbayes
