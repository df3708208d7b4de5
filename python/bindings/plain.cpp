// Views arrays, and copies lists, tuples and dicts cell by cell. A function named append_* returns
// false for input that is not plain, which is then left to the package.
#include "plain.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace fastbayes::python {
namespace {

// Longer input is left to the package, which can be interrupted while it converts.
constexpr std::size_t most_copied_numbers = 1 << 16;
// A copy starts with room for so many numbers, so that a usual row allocates only once.
constexpr std::size_t usual_row_numbers = 32;

// Returns whether this is a small array of booleans whose bytes are all 0 or 1, and so can be read
// as uint8.
bool is_few_plain_booleans(const py::array& array) {
  if (array.dtype().kind() != 'b' || (array.flags() & py::array::c_style) == 0 ||
      static_cast<std::size_t>(array.size()) > most_copied_numbers)
    return false;
  const auto* bytes = static_cast<const unsigned char*>(array.data());
  return std::all_of(bytes, bytes + array.size(), [](unsigned char byte) { return byte <= 1; });
}

std::optional<PlainNumbers> read_array(const py::array& array) {
  const std::optional<ScalarType> type = scalar_type_of(array.dtype());
  const auto axes = static_cast<int>(array.ndim());
  if ((!type && !is_few_plain_booleans(array)) || axes < 1 || axes > 3) return std::nullopt;
  const auto size = [&](int from_end) {
    return from_end <= axes ? static_cast<std::size_t>(array.shape()[axes - from_end]) : 1;
  };
  const auto bytes = [&](int from_end) {
    return from_end <= axes ? array.strides()[axes - from_end] : 0;
  };
  const MatrixView matrix(array.data(), type.value_or(ScalarType::uint8), size(2), size(1),
                          bytes(2), bytes(1));
  return PlainNumbers{matrix, axes, size(3), bytes(3)};
}

bool is_sequence(py::handle given) {
  // A subclass, such as a named tuple, may name its items.
  return PyList_CheckExact(given.ptr()) || PyTuple_CheckExact(given.ptr());
}

bool append_number(py::handle value, std::vector<double>& numbers) {
  if (PyFloat_Check(value.ptr())) {
    // A subclass may have a __float__ of its own.
    const auto exact = py::reinterpret_steal<py::object>(PyNumber_Float(value.ptr()));
    if (!exact) throw py::error_already_set();
    numbers.push_back(PyFloat_AS_DOUBLE(exact.ptr()));
    return true;
  }
  if (!PyLong_CheckExact(value.ptr()) && !PyBool_Check(value.ptr())) return false;
  int overflow = 0;
  numbers.push_back(static_cast<double>(PyLong_AsLongLongAndOverflow(value.ptr(), &overflow)));
  return overflow == 0;
}

// Appends a NumPy scalar of a type that the core reads. Only a dict's values come here, since a
// record is always float64. A list of such scalars keeps their type, and so is left to NumPy.
bool append_scalar(py::handle value, std::vector<double>& numbers) {
  PYBIND11_CONSTINIT static py::gil_safe_call_once_and_store<py::object> types;
  const auto find_types = [] {
    py::set found;
    for (const char* code : {"?", "b", "B", "h", "H", "i", "I", "l", "L", "q", "Q", "f"})
      found.add(py::dtype(code).attr("type"));
    return found;
  };
  const py::object& known = types.call_once_and_store_result(find_types).get_stored();
  if (PySet_Contains(known.ptr(), py::type::handle_of(value).ptr()) != 1) return false;
  numbers.push_back(PyFloat_AsDouble(value.ptr()));
  return true;
}

// Returns a null object if the dict lacks the key.
py::object item_of(py::handle dict, py::handle key) {
  auto value = py::reinterpret_steal<py::object>(PyObject_GetItem(dict.ptr(), key.ptr()));
  if (value) return value;
  if (PyErr_ExceptionMatches(PyExc_KeyError) == 0) throw py::error_already_set();
  PyErr_Clear();
  return value;
}

// Appends a cell for a model with an encoding, where None and NaN are gaps. `places` is None unless
// the column has text levels, which are matched by value. A number for such a column may be a value
// or a place, and so is left to the package.
bool append_raw_cell(py::handle value, py::handle places, bool is_named,
                     std::vector<double>& numbers) {
  if (value.is_none() ||
      (PyFloat_CheckExact(value.ptr()) && std::isnan(PyFloat_AS_DOUBLE(value.ptr())))) {
    numbers.push_back(std::numeric_limits<double>::quiet_NaN());
    return true;
  }
  if (places.is_none())
    return append_number(value, numbers) || (is_named && append_scalar(value, numbers));
  // No one changes the dict, so the borrowed place lives as long as it does.
  PyObject* place =
      PyUnicode_CheckExact(value.ptr()) ? PyDict_GetItem(places.ptr(), value.ptr()) : nullptr;
  if (place != nullptr) numbers.push_back(PyFloat_AS_DOUBLE(place));
  return place != nullptr;
}

// Appends one cell of a row. `is_named` says that the row is a dict.
inline bool append_cell(py::handle value, const Keys& keys, py::ssize_t column, bool is_named,
                        std::vector<double>& numbers) {
  PyObject* levels = keys.text_levels.ptr();
  if (column < PyTuple_GET_SIZE(levels))
    return append_raw_cell(value, PyTuple_GET_ITEM(levels, column), is_named, numbers);
  return append_number(value, numbers) || (is_named && append_scalar(value, numbers));
}

bool append_row(py::handle row, const Keys& keys, std::vector<double>& numbers) {
  py::ssize_t column = 0;
  if (is_sequence(row)) {
    if (py::len(row) > most_copied_numbers) return false;
    // A tuple cannot be changed by another thread meanwhile.
    const py::tuple values(py::reinterpret_borrow<py::object>(row));
    return std::all_of(values.begin(), values.end(), [&](py::handle value) {
      return append_cell(value, keys, column++, false, numbers);
    });
  }
  if (!PyDict_CheckExact(row.ptr()) || keys.wanted.empty()) return false;
  if (!keys.allows_others && py::len(row) != keys.wanted.size()) return false;
  return std::all_of(keys.wanted.begin(), keys.wanted.end(), [&](py::handle key) {
    const py::object value = item_of(row, key);
    return value && append_cell(value, keys, column++, true, numbers);
  });
}

}  // namespace

std::optional<PlainNumbers> read_plain(py::handle given, const Keys& keys,
                                       std::vector<double>& copy) {
  // Only an exact ndarray is plain, since a subclass may carry a mask.
  if (Py_TYPE(given.ptr()) == py::detail::npy_api::get().PyArray_Type_)
    return read_array(py::reinterpret_borrow<py::array>(given));
  copy.reserve(std::max(keys.wanted.size(), usual_row_numbers));
  if (append_row(given, keys, copy)) {
    if (copy.empty()) return std::nullopt;
    return PlainNumbers{MatrixView(copy, copy.size()), 1};
  }
  // The input is not one row, so it may be a list of rows.
  if (!is_sequence(given) || !copy.empty() || py::len(given) > most_copied_numbers)
    return std::nullopt;
  const py::tuple rows(py::reinterpret_borrow<py::object>(given));
  std::size_t width = 0;
  for (const py::handle row : rows) {
    const std::size_t before = copy.size();
    const bool is_like_first = is_sequence(row) == is_sequence(rows[0]);
    if (!is_like_first || !append_row(row, keys, copy)) return std::nullopt;
    if (before == 0) width = copy.size();
    if (width == 0 || copy.size() != before + width || copy.size() > most_copied_numbers)
      return std::nullopt;
  }
  return PlainNumbers{MatrixView(copy, width), 2};
}

}  // namespace fastbayes::python
