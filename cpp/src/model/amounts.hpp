// Describes a rule's amounts, which are the columns of a row that its costs grow with.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <string>
#include <type_traits>
#include <vector>

#include "kernels/table.hpp"

namespace fastbayes::detail {

struct Amounts {
  // These are the caller's columns, not the features of an encoding.
  std::vector<std::size_t> columns = {};
  // Error messages call the columns by these names.
  std::vector<std::string> names = {};
  // A greater amount could make a cost overflow.
  double limit = 0.0;
  // These are the rule's nodata value, or NaN, and the same after rounding to float32.
  double marker = std::numeric_limits<double>::quiet_NaN();
  double narrow_marker = std::numeric_limits<double>::quiet_NaN();

  bool is_usable(double amount) const {
    return std::abs(amount) <= limit && amount != marker && amount != narrow_marker;
  }

  template <class T>
  AmountColumns<T> for_kernel() const {
    // Odds that are too small for float32 must stay negligible when multiplied by an amount.
    constexpr double greatest_narrow_amount = 1e12;
    const double most = std::is_same_v<T, float> ? std::min(limit, greatest_narrow_amount) : limit;
    return {columns.data(), columns.size(), static_cast<T>(most), static_cast<T>(marker),
            static_cast<T>(narrow_marker)};
  }
};

}  // namespace fastbayes::detail
