// fastbayes._core: the C++ types as they are. The package shapes arguments and results.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "fastbayes/internal.hpp"
#include "gil.hpp"

namespace fastbayes::python {

namespace py = pybind11;

void bind_file(py::module_& module);
void bind_labels(py::module_& module);
void bind_loss(py::module_& module);
void bind_model(py::module_& module);
void bind_moments(py::module_& module);
void bind_recipe(py::module_& module);
void bind_rule(py::module_& module);
void bind_training(py::module_& module);

using Doubles = py::array_t<double, py::array::c_style | py::array::forcecast>;
using Codes = py::array_t<std::uint32_t, py::array::c_style>;

// Of a 2-D array whose type the core reads.
MatrixView view_of(const py::array& rows);
// Of a plain array of shape (d,) or (n, d) whose type the core reads. Nothing for any other object.
std::optional<MatrixView> plain_view_of(py::handle rows);
RealOutput real_output(py::array& out);
// With a table, its items are written in place of their indices.
IndexOutput index_output(py::array& out, const std::optional<py::array>& table);

template <class T, int Flags>
Span<const T> span_of(const py::array_t<T, Flags>& values) {
  return {values.data(), static_cast<std::size_t>(values.size())};
}
std::vector<double> vector_of(const Doubles& values);
// Read-only, and keeps `owner` alive.
py::array array_over(const std::vector<double>& values, py::handle owner);

template <class Owner>
auto real_query(void (Owner::*query)(MatrixView, RealOutput, const Execution&) const) {
  return [query](const Owner& self, const py::array& rows, py::array& out,
                 const CallOptions& call) {
    const MatrixView view = view_of(rows);
    const RealOutput output = real_output(out);
    without_gil(call, [&](const Execution& execution) { (self.*query)(view, output, execution); });
  };
}

template <class Owner>
auto index_query(void (Owner::*query)(MatrixView, IndexOutput, const Execution&) const) {
  return [query](const Owner& self, const py::array& rows, py::array& out,
                 const std::optional<py::array>& table, const CallOptions& call) {
    const MatrixView view = view_of(rows);
    const IndexOutput output = index_output(out, table);
    without_gil(call, [&](const Execution& execution) { (self.*query)(view, output, execution); });
  };
}

// CallOptions, and then each row's priors (n, K) and costs (n, A, K), either of which may be None.
using GivenOptions =
    std::tuple<int, py::object, std::optional<py::array>, std::optional<py::array>>;
RowInputs inputs_of(const GivenOptions& given);

template <class Work>
void without_gil_given(const GivenOptions& given, Work work) {
  const RowInputs inputs = inputs_of(given);
  without_gil({std::get<0>(given), std::get<1>(given)},
              [&](const Execution& execution) { work(inputs, execution); });
}

template <class Owner>
auto real_query(void (Owner::*query)(MatrixView, const RowInputs&, RealOutput, const Execution&)
                    const) {
  return
      [query](const Owner& self, const py::array& rows, py::array& out, const GivenOptions& given) {
        const MatrixView view = view_of(rows);
        const RealOutput output = real_output(out);
        without_gil_given(given, [&](const RowInputs& inputs, const Execution& execution) {
          (self.*query)(view, inputs, output, execution);
        });
      };
}

template <class Owner>
auto index_query(void (Owner::*query)(MatrixView, const RowInputs&, IndexOutput, const Execution&)
                     const) {
  return [query](const Owner& self, const py::array& rows, py::array& out,
                 const std::optional<py::array>& table, const GivenOptions& given) {
    const MatrixView view = view_of(rows);
    const IndexOutput output = index_output(out, table);
    without_gil_given(given, [&](const RowInputs& inputs, const Execution& execution) {
      (self.*query)(view, inputs, output, execution);
    });
  };
}

// The short way for a small plain array: the index for a 1-D row, or else an array as index_query
// would fill it. None for anything else, and for bad rows: the general way then words the error.
template <class Owner>
auto small_index_query(std::size_t (Owner::*one)(MatrixView) const,
                       void (Owner::*many)(MatrixView, IndexOutput, const Execution&) const) {
  return [one, many](const Owner& self, py::handle rows,
                     const std::optional<py::array>& table) -> py::object {
    constexpr std::size_t most_rows = 1 << 14;
    const std::optional<MatrixView> view = plain_view_of(rows);
    if (!view || view->rows() > most_rows) return py::none();
    try {
      if (py::reinterpret_borrow<py::array>(rows).ndim() == 1) return py::int_((self.*one)(*view));
      py::array out(table ? table->dtype() : py::dtype::of<std::int64_t>(), view->rows());
      const IndexOutput output = index_output(out, table);
      if (view->rows() == 1) {
        (self.*many)(*view, output, {});
      } else {
        without_gil({0, py::none()},
                    [&](const Execution& execution) { (self.*many)(*view, output, execution); });
      }
      return std::move(out);
    } catch (const std::invalid_argument&) {
      return py::none();
    }
  };
}

}  // namespace fastbayes::python
