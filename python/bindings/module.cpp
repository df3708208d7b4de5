// Defines the module fastbayes._core, and turns the library's exceptions into Python's.
#include <cerrno>

#include "bindings.hpp"

namespace fastbayes::python {
namespace {

// A path is UTF-16 on Windows, and elsewhere bytes in the file system's encoding.
py::object text_of_path(const std::filesystem::path& path) {
#ifdef _WIN32
  return py::cast(path.native());
#else
  return py::reinterpret_steal<py::object>(PyUnicode_DecodeFSDefault(path.c_str()));
#endif
}

void translate(std::exception_ptr error) {
  const auto error_class = [](const char* name) {
    return py::module_::import("fastbayes._errors").attr(name);
  };
  try {
    std::rethrow_exception(std::move(error));
  } catch (const NonFiniteError& bad) {
    py::set_error(error_class("NonFiniteError"),
                  py::make_tuple(bad.row(), bad.column(), bad.value()));
  } catch (const RowInputError& bad) {
    py::set_error(error_class("RowInputError"), py::make_tuple(bad.row(), bad.problem()));
  } catch (const SingularCovarianceError& singular) {
    py::set_error(error_class("SingularCovarianceError"), singular.what());
  } catch (const FileFormatError& unreadable) {
    py::set_error(error_class("FileFormatError"), unreadable.what());
  } catch (const std::filesystem::filesystem_error& failure) {
    const py::object name = text_of_path(failure.path1());
    // Windows has error codes of its own, and this gives the errno that stands for one.
    errno = failure.code().default_error_condition().value();
    PyErr_SetFromErrnoWithFilenameObject(PyExc_OSError, name.ptr());
  } catch (const LabelTypeError& mixed) {
    py::set_error(PyExc_TypeError, mixed.what());
  }
}

py::dict describe_config() {
  const Config current = config();
  return py::dict(py::arg("version") = current.version, py::arg("isa") = current.isa,
                  py::arg("available_isas") = current.available_isas,
                  py::arg("openmp") = current.openmp, py::arg("threads") = current.threads);
}

}  // namespace
}  // namespace fastbayes::python

PYBIND11_MODULE(_core, module, pybind11::mod_gil_not_used()) {
  namespace python = fastbayes::python;
  pybind11::register_local_exception_translator(&python::translate);
  module.def("config", &python::describe_config);
  python::bind_labels(module);
  python::bind_model(module);
  python::bind_moments(module);
  python::bind_loss(module);
  python::bind_rule(module);
  python::bind_queries(module);
  python::bind_recipe(module);
  python::bind_passes(module);
  python::bind_training(module);
  python::bind_encoding(module);
  python::bind_file(module);
}
