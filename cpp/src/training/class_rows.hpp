// Training rows, sorted by class.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "estimation/accumulate.hpp"

namespace fastbayes::detail {

// The numbers of one class's rows that have weight, and the sum of their weights.
struct ClassRows {
  const LabelledRows* data;
  std::vector<std::size_t> rows = {};
  double weight = 0.0;
};

// Returns an entry for each of the classes. The data must outlive the result.
inline std::vector<ClassRows> rows_by_class(const LabelledRows& data,
                                            const std::vector<Label>& classes) {
  std::vector<ClassRows> sorted(classes.size(), ClassRows{&data});
  const std::vector<std::uint32_t> indices = class_indices(data, classes);
  for (std::size_t row = 0; row < indices.size(); ++row) {
    if (data.weight_of(row) == 0.0) continue;
    sorted[indices[row]].rows.push_back(row);
    sorted[indices[row]].weight += data.weight_of(row);
  }
  return sorted;
}

}  // namespace fastbayes::detail
