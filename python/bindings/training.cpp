#include "bindings.hpp"

namespace fastbayes::python {
namespace {

void leave_one_out(const Model& model, const py::array& rows, const Codes& classes,
                   const Doubles& weights, const EstimateOptions& options, py::array& out,
                   const CallOptions& call) {
  const MatrixView view = view_of(rows);
  const RealOutput output = real_output(out);
  without_gil(call, [&, codes = span_of(classes),
                     frequencies = span_of(weights)](const Execution& execution) {
    internal::leave_one_out(model, view, codes, frequencies, options, output, execution);
  });
}

MixtureOptions make_mixture_options(std::vector<std::size_t> components, double prior,
                                    std::uint64_t seed) {
  MixtureOptions options{std::move(components), prior, seed};
  internal::check_options(options);
  return options;
}

Model split_classes(const Model& plain, const py::array& rows, const Codes& codes,
                    std::vector<Label> labels, const Doubles& weights,
                    const MixtureOptions& options, const CallOptions& call) {
  const MatrixView view = view_of(rows);
  return without_gil(call, [&, indices = span_of(codes),
                            frequencies = span_of(weights)](const Execution& execution) {
    return fit_mixture(plain, view, LabelColumn(indices, std::move(labels)), options, frequencies,
                       execution);
  });
}

Model calibrated(const Model& model, const py::array& rows, const Codes& codes,
                 std::vector<Label> labels, const Doubles& weights, const CallOptions& call) {
  const MatrixView view = view_of(rows);
  return without_gil(call, [&, indices = span_of(codes),
                            frequencies = span_of(weights)](const Execution& execution) {
    return model.calibrated(view, LabelColumn(indices, std::move(labels)), frequencies, execution);
  });
}

py::tuple calibrate(const Doubles& scores, const Codes& classes, const Doubles& weights,
                    bool with_biases, const CallOptions& call) {
  Doubles losses(classes.size());
  const Span<double> out(losses.mutable_data(), static_cast<std::size_t>(losses.size()));
  const auto [temperature, biases] =
      without_gil(call, [&, values = span_of(scores), indices = span_of(classes),
                         frequencies = span_of(weights)](const Execution& execution) {
        return internal::calibrate(values, indices, frequencies, with_biases, out, execution);
      });
  return py::make_tuple(temperature, biases, losses);
}

}  // namespace

void bind_training(py::module_& module) {
  py::class_<MixtureOptions>(module, "MixtureOptions")
      .def(py::init(&make_mixture_options))
      .def_readwrite("steps", &MixtureOptions::steps)
      .def_readwrite("tolerance", &MixtureOptions::tolerance);
  module.def("fit_mixture", &split_classes);
  module.def("calibrated", &calibrated);
  module.def("calibrate", &calibrate);
  module.def("leave_one_out", &leave_one_out);
}

}  // namespace fastbayes::python
