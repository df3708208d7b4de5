// Binds Moments, and the options with which they become a model.
#include <string>

#include "plain.hpp"

namespace fastbayes::python {
namespace {

using ReleaseGil = py::call_guard<ReleasedGil>;

void update(Moments& self, const py::array& rows, const Codes& codes, std::vector<Label> labels,
            const Doubles& weights, const CallOptions& call) {
  TrainingView data(rows, codes, std::move(labels), weights);
  without_gil(call, [&](const Execution& execution) {
    self.update(data.rows, data.take_labels(), data.weights, execution);
  });
}

// Adds one plain row, without the package's checks. It returns false, and changes nothing, for
// other input or a bad row. The package then reads the row, and words any error.
bool update_one(Moments& self, py::handle row, const Label& label, double weight) {
  std::vector<double> copy;
  const std::optional<PlainNumbers> x = read_plain(row, {}, copy);
  if (!x || x->axes > 2 || x->matrix.rows() != 1) return false;
  try {
    self.update(x->matrix, label, weight);
    return true;
  } catch (const std::invalid_argument&) {
    return false;
  }
}

EstimateOptions make_options(double pooling, std::optional<double> amount, bool automatic,
                             bool unbiased, bool identity) {
  EstimateOptions options{pooling, automatic ? Shrinkage::automatic() : Shrinkage(), unbiased};
  if (identity) options.shrinkage_target = ShrinkageTarget::identity;
  if (amount) options.shrinkage = *amount;
  internal::check_options(options);
  return options;
}

Model into_model(Moments& self, const EstimateOptions& options, const CallOptions& call) {
  return without_gil(call, [&](const Execution& execution) {
    return internal::into_model(self, options, execution);
  });
}

}  // namespace

void bind_moments(py::module_& module) {
  py::class_<EstimateOptions>(module, "EstimateOptions").def(py::init(&make_options));

  py::class_<Moments>(module, "Moments")
      .def(py::init<Structure, std::vector<std::string>>())
      .def(
          "copy", [](const Moments& self) { return std::make_unique<Moments>(self); }, ReleaseGil())
      .def("update", &update)
      .def("update_one", &update_one)
      .def("merge", &Moments::merge, ReleaseGil())
      .def("decay", &Moments::decay, ReleaseGil())
      .def("decay_classes", &Moments::decay_classes, ReleaseGil())
      .def("drop", &Moments::drop, ReleaseGil())
      .def("into_model", &into_model)
      .def_property_readonly("structure", &Moments::structure)
      .def_property_readonly("n_features", &Moments::n_features)
      .def("feature_names", &Moments::feature_names)
      .def("classes", &Moments::classes)
      .def("weights", &Moments::weights)
      .def("means", &Moments::means);
}

}  // namespace fastbayes::python
