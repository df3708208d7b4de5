// Reads small input that is so plain that the package need not look at it first.
#pragma once

#include <optional>
#include <vector>

#include "bindings.hpp"

namespace fastbayes::python {

// A view of Python's numbers, which have the last one, two or three of the axes (outer, rows,
// columns). `matrix` is the first of `outer` matrices, which lie `outer_bytes` apart.
struct PlainNumbers {
  MatrixView matrix;
  int axes;
  std::size_t outer = 1;
  std::ptrdiff_t outer_bytes = 0;
};

// The keys by which a dict's values are put in order, and whether it may have others.
struct Keys {
  py::tuple wanted = py::tuple();
  bool allows_others = false;
  // This is empty, or has an item for each column: None, or a dict from the column's text levels to
  // their places.
  py::tuple text_levels = py::tuple();
};

// Reads an array of a type that the core reads, or else copies one row or a list of rows to `copy`.
// A row is a list or tuple of Python's numbers, or a dict of numbers. Either may hold None and
// known text levels too, if there are `text_levels`. Gives nothing for any other object.
std::optional<PlainNumbers> read_plain(py::handle given, const Keys& keys,
                                       std::vector<double>& copy);

}  // namespace fastbayes::python
