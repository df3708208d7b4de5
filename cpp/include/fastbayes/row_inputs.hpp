// Passes priors and costs that differ from row to row. These types view the caller's memory.
#pragma once

#include <cstddef>
#include <optional>

#include "fastbayes/view.hpp"

namespace fastbayes {

/// Views an A x K loss matrix for each of n rows.
struct CostsView {
  /// Row i's cost of action a for class k is data[(i * A + a) * K + k].
  template <class T>
  CostsView(const T* data, std::size_t rows, std::size_t action_count, std::size_t classes)
      : CostsView({data, rows, classes, static_cast<std::ptrdiff_t>(action_count * classes), 1},
                  action_count, static_cast<std::ptrdiff_t>(classes * sizeof(T))) {}

  /// Takes any other layout. `first` has the n x K costs of the first action, and each further
  /// action's costs lie `bytes` beyond those of the one before.
  CostsView(MatrixView first, std::size_t action_count, std::ptrdiff_t bytes)
      : first_action(first), actions(action_count), action_bytes(bytes) {}

  MatrixView first_action;
  std::size_t actions;
  std::ptrdiff_t action_bytes;
};

/// Each input has a row for every row of the query, and a row stride of 0 repeats one. They are
/// checked as a model's priors and a loss's costs are, and a bad row throws RowInputError. Those of
/// a "nodata" row are not looked at.
struct RowInputs {
  /// These n x K priors replace the model's.
  std::optional<MatrixView> priors = std::nullopt;
  /// These costs replace the loss's. They have its actions, and the order of the model's classes.
  std::optional<CostsView> costs = std::nullopt;
};

}  // namespace fastbayes
