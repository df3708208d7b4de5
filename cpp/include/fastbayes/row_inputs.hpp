// Priors and costs that differ from row to row.
#pragma once

#include <cstddef>
#include <optional>

#include "fastbayes/view.hpp"

namespace fastbayes {

/// An A x K loss matrix for each row.
struct CostsView {
  /// Row-major, without gaps.
  template <class T>
  CostsView(const T* data, std::size_t rows, std::size_t action_count, std::size_t classes)
      : CostsView({data, rows, classes, static_cast<std::ptrdiff_t>(action_count * classes), 1},
                  action_count, static_cast<std::ptrdiff_t>(classes * sizeof(T))) {}

  /// The n x K costs of the first action, and the bytes from one action's costs to the next.
  CostsView(MatrixView first, std::size_t action_count, std::ptrdiff_t bytes)
      : first_action(first), actions(action_count), action_bytes(bytes) {}

  MatrixView first_action;
  std::size_t actions;
  std::ptrdiff_t action_bytes;
};

/// Each has a row for every row of the query; a row stride of 0 repeats one. They are checked as a
/// model's priors and a loss's costs are, and a bad row throws RowInputError. Those of a "nodata"
/// row are not looked at.
struct RowInputs {
  /// n x K, in place of the model's.
  std::optional<MatrixView> priors = std::nullopt;
  /// In place of the loss's matrix, with its actions and in the order of the model's classes.
  std::optional<CostsView> costs = std::nullopt;
};

}  // namespace fastbayes
