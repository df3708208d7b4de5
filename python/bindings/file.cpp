// Binds saving and loading. Loading returns whichever of the three types the bytes hold.
#include <pybind11/stl/filesystem.h>

#include <string_view>

#include "bindings.hpp"

namespace fastbayes::python {
namespace {

template <class T>
void bind_writers(py::module_& module) {
  module.def("save", py::overload_cast<const T&, const std::filesystem::path&>(&save),
             py::call_guard<ReleasedGil>());
  module.def("to_bytes", [](const T& object) {
    const std::vector<std::uint8_t> bytes = to_bytes(object);
    return py::bytes(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  });
}

py::object any_from_bytes(Span<const std::uint8_t> bytes, const CallOptions& call) {
  return py::cast(without_gil(call, [&](const Execution& execution) {
    return internal::any_from_bytes(bytes, execution);
  }));
}

}  // namespace

void bind_file(py::module_& module) {
  bind_writers<Moments>(module);
  bind_writers<Model>(module);
  bind_writers<Rule>(module);
  module.def("from_bytes", [](const py::bytes& bytes, const CallOptions& call) {
    const std::string_view view = bytes;
    return any_from_bytes({reinterpret_cast<const std::uint8_t*>(view.data()), view.size()}, call);
  });
  module.def("load", [](const std::filesystem::path& path, const CallOptions& call) {
    return any_from_bytes(
        without_gil(call, [&](const Execution&) { return internal::read_saved(path); }), call);
  });
}

}  // namespace fastbayes::python
