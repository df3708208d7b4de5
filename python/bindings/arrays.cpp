// Views NumPy's arrays as the core's inputs and outputs, and the core's vectors as arrays.
#include <limits>

#include "bindings.hpp"

namespace fastbayes::python {
namespace {

std::size_t size_of(py::ssize_t size) { return static_cast<std::size_t>(size); }

void* contiguous_data(py::array& out) {
  if ((out.flags() & py::array::c_style) == 0)
    throw py::value_error("the output is not contiguous");
  return out.mutable_data();
}

}  // namespace

std::optional<ScalarType> scalar_type_of(const py::dtype& dtype) {
  // Only the foreign byte order is refused. The host's may be spelled out too, as it is in arrays
  // from MATLAB files and ctypes.
  if (dtype.byteorder() == (PY_LITTLE_ENDIAN ? '>' : '<')) return std::nullopt;
  const py::ssize_t bytes = dtype.itemsize();
  const char kind = dtype.kind();
  if (kind == 'f' && bytes == 8) return ScalarType::float64;
  if (kind == 'f' && bytes == 4) return ScalarType::float32;
  // Booleans are not read in place, since any byte but 0 means true.
  if (kind != 'i' && kind != 'u') return std::nullopt;
  const bool is_signed = kind == 'i';
  switch (bytes) {
    case 1: return is_signed ? ScalarType::int8 : ScalarType::uint8;
    case 2: return is_signed ? ScalarType::int16 : ScalarType::uint16;
    case 4: return is_signed ? ScalarType::int32 : ScalarType::uint32;
    default: return is_signed ? ScalarType::int64 : ScalarType::uint64;
  }
}

bool is_identity(const py::array& table) {
  if (scalar_type_of(table.dtype()) != ScalarType::int64) return false;
  const auto* items = static_cast<const std::int64_t*>(table.data());
  for (py::ssize_t i = 0; i < table.size(); ++i) {
    if (items[i] != i) return false;
  }
  return true;
}

MatrixView view_of(const py::array& rows) {
  const std::optional<ScalarType> type = scalar_type_of(rows.dtype());
  if (!type || rows.ndim() != 2) throw py::type_error("expected a 2-D array of native numbers");
  return {rows.data(),     *type,          size_of(rows.shape(0)), size_of(rows.shape(1)),
          rows.strides(0), rows.strides(1)};
}

CostsView costs_view_of(const py::array& costs) {
  const std::optional<ScalarType> type = scalar_type_of(costs.dtype());
  if (!type || costs.ndim() != 3) throw py::type_error("expected a 3-D array of native numbers");
  const MatrixView first_action(costs.data(), *type, size_of(costs.shape(0)),
                                size_of(costs.shape(2)), costs.strides(0), costs.strides(2));
  return {first_action, size_of(costs.shape(1)), costs.strides(1)};
}

RealOutput real_output(py::array& out) {
  const std::optional<ScalarType> type = scalar_type_of(out.dtype());
  void* data = contiguous_data(out);
  if (type == ScalarType::float32) return {static_cast<float*>(data), size_of(out.size())};
  if (type == ScalarType::float64) return {static_cast<double*>(data), size_of(out.size())};
  throw py::type_error("the output must be float32 or float64");
}

IndexOutput index_output(py::array& out, const std::optional<py::array>& table) {
  const std::size_t bytes = size_of(out.itemsize());
  if (table && !is_identity(*table)) {
    return internal::index_output(contiguous_data(out), size_of(out.size()), bytes,
                                  size_of(table->size() - 1), table->data());
  }
  const std::size_t value_bits = 8 * bytes - (out.dtype().kind() == 'i' ? 1 : 0);
  return internal::index_output(contiguous_data(out), size_of(out.size()), bytes,
                                std::numeric_limits<std::uint64_t>::max() >> (64 - value_bits),
                                nullptr);
}

std::vector<double> vector_of(const Doubles& values) {
  return {values.data(), values.data() + values.size()};
}

py::array array_over(const std::vector<double>& values, py::handle owner) {
  py::array array =
      py::array_t<double>(static_cast<py::ssize_t>(values.size()), values.data(), owner);
  array.attr("setflags")(false);
  return array;
}

}  // namespace fastbayes::python
