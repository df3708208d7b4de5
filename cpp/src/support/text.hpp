// These functions build the messages of errors and warnings from words, numbers and labels.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <vector>

#include "fastbayes/label.hpp"
#include "platform/compiler.hpp"

namespace fastbayes::detail {

// Text labels are quoted, so that 1 and '1' can be told apart.
std::string spelled(const Label& label);
std::string spelled(double value);
inline std::string spelled(std::size_t value) { return std::to_string(value); }
inline std::string spelled(const char* words) { return words; }
inline std::string spelled(const std::string& words) { return words; }

template <class... Parts>
std::string text(const Parts&... parts) {
  std::string whole;
  ((whole += spelled(parts)), ...);
  return whole;
}

template <class Error = std::invalid_argument, class... Parts>
[[noreturn]] FASTBAYES_COLD void fail(const Parts&... parts) {
  throw Error(text(parts...));
}

// Returns a count with its noun, such as "1 row" or "3 rows".
std::string counted(double count, const char* noun);

// Lists the first few labels, and says how many more there are.
std::string listed(const std::vector<Label>& labels);

// Returns a phrase such as "feature 3" or, if there are names, "features 'age', 'dose'".
std::string named_features(const std::vector<std::size_t>& features,
                           const std::vector<std::string>& names);

}  // namespace fastbayes::detail
