// Binds mixtures, refinement, calibration and leave-one-out.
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
  TrainingView data(rows, codes, std::move(labels), weights);
  return without_gil(call, [&](const Execution& execution) {
    return fit_mixture(plain, data.rows, data.take_labels(), options, data.weights, execution);
  });
}

Model calibrated(const Model& model, const py::array& rows, const Codes& codes,
                 std::vector<Label> labels, const Doubles& weights, const CallOptions& call) {
  TrainingView data(rows, codes, std::move(labels), weights);
  return without_gil(call, [&](const Execution& execution) {
    return model.calibrated(data.rows, data.take_labels(), data.weights, execution);
  });
}

Model refined(const Model& model, const py::array& rows, const Codes& codes,
              std::vector<Label> labels, const Doubles& weights, double strength,
              const CallOptions& call) {
  TrainingView data(rows, codes, std::move(labels), weights);
  return without_gil(call, [&](const Execution& execution) {
    return model.refined(data.rows, data.take_labels(), strength, data.weights, execution);
  });
}

// A RefinementPath, together with the arrays that it reads, which it thus keeps alive.
class HeldPath {
 public:
  HeldPath(const Model& start, py::array rows, Codes codes, std::vector<Label> labels,
           Doubles weights)
      : rows_(std::move(rows)),
        codes_(std::move(codes)),
        weights_(std::move(weights)),
        path_(start, view_of(rows_), LabelColumn(span_of(codes_), std::move(labels)),
              span_of(weights_)) {}

  Model relaxed_to(double strength, const CallOptions& call) {
    return without_gil(
        call, [&](const Execution& execution) { return path_.relaxed_to(strength, execution); });
  }

 private:
  py::array rows_;
  Codes codes_;
  Doubles weights_;
  internal::RefinementPath path_;
};

// Returns the temperature, the biases, and each row's log-loss under those.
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
      .def_readonly("seed", &MixtureOptions::seed)
      .def_readwrite("steps", &MixtureOptions::steps)
      .def_readwrite("tolerance", &MixtureOptions::tolerance);
  module.def("fit_mixture", &split_classes);
  py::class_<HeldPath>(module, "RefinementPath")
      .def(py::init<const Model&, py::array, Codes, std::vector<Label>, Doubles>())
      .def("relaxed_to", &HeldPath::relaxed_to);
  module.def("refined", &refined);
  module.def("check_strength", &internal::check_strength);
  module.def("calibrated", &calibrated);
  module.def("calibrate", &calibrate);
  module.def("leave_one_out", &leave_one_out);
}

}  // namespace fastbayes::python
