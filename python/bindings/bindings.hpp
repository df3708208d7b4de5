// What the sources of fastbayes._core share. That module exposes the C++ types as they are, and
// leaves it to *the package*, fastbayes's Python code, to shape arguments and results.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "fastbayes/internal.hpp"
#include "gil.hpp"

namespace fastbayes::python {

namespace py = pybind11;

void bind_encoding(py::module_& module);
void bind_file(py::module_& module);
void bind_labels(py::module_& module);
void bind_loss(py::module_& module);
void bind_model(py::module_& module);
void bind_moments(py::module_& module);
void bind_queries(py::module_& module);
void bind_recipe(py::module_& module);
void bind_rule(py::module_& module);
void bind_passes(py::module_& module);
void bind_training(py::module_& module);

using Doubles = py::array_t<double, py::array::c_style | py::array::forcecast>;
using Codes = py::array_t<std::uint32_t, py::array::c_style>;

// Returns the label as a Python bool, int, float or str.
py::object value_of(const Label& label);

// Returns nothing if the core cannot read that type in place.
std::optional<ScalarType> scalar_type_of(const py::dtype& dtype);
// Returns whether a table of labels holds 0 to K - 1 as int64. Those labels are their own indices,
// which are faster to write.
bool is_identity(const py::array& table);
// Views a 2-D array whose type the core reads.
MatrixView view_of(const py::array& rows);
// Views a 3-D array with the axes (rows, actions, classes).
CostsView costs_view_of(const py::array& costs);
// Views a C-contiguous array of float32 or float64 as an output.
RealOutput real_output(py::array& out);
// Views a C-contiguous array as an output of indices. With a table, its items are written in place
// of their indices.
IndexOutput index_output(py::array& out, const std::optional<py::array>& table);

template <class T, int Flags>
Span<const T> span_of(const py::array_t<T, Flags>& values) {
  return {values.data(), static_cast<std::size_t>(values.size())};
}

// Views of training rows, which are taken with the GIL and read without it. The arrays must outlive
// them. Row i has the label labels[codes[i]], and empty weights are all 1.
class TrainingView {
 public:
  TrainingView(const py::array& table, const Codes& codes, std::vector<Label> labels,
               const Doubles& frequencies)
      : rows(view_of(table)),
        weights(span_of(frequencies)),
        codes_(span_of(codes)),
        labels_(std::move(labels)) {}

  // Moves the labels into a column. That checks every code, so call it after releasing the GIL.
  LabelColumn take_labels() { return {codes_, std::move(labels_)}; }

  const MatrixView rows;
  const Span<const double> weights;

 private:
  Span<const std::uint32_t> codes_;
  std::vector<Label> labels_;
};

std::vector<double> vector_of(const Doubles& values);
// Returns a read-only array that views the values, and keeps their `owner` alive.
py::array array_over(const std::vector<double>& values, py::handle owner);

}  // namespace fastbayes::python
