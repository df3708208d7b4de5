// Binds Structure and Model. The questions that a model answers about rows are in queries.cpp.
#include <string>

#include "bindings.hpp"

namespace fastbayes::python {
namespace {

using std::size_t;

// Turns a getter of a model's vector into a method that returns a read-only array over it.
auto array_getter(const std::vector<double>& (Model::*getter)() const noexcept) {
  return [getter](const py::object& self) {
    return array_over((self.cast<const Model&>().*getter)(), self);
  };
}

Model make_model(Structure structure, size_t features, const Doubles& means,
                 const Doubles& covariances, const Doubles& priors, std::vector<Label> classes,
                 std::vector<std::string> names, std::vector<size_t> ignored,
                 const CallOptions& call) {
  ModelParameters parameters{
      structure,         features,           vector_of(means), vector_of(covariances),
      vector_of(priors), std::move(classes), std::move(names), std::move(ignored)};
  return without_gil(
      call, [&](const Execution& execution) { return Model(std::move(parameters), execution); });
}

Model grouped(const Model& self, const std::vector<std::pair<Label, std::vector<Label>>>& given) {
  std::vector<ClassGroup> groups;
  groups.reserve(given.size());
  for (const auto& [label, members] : given) groups.push_back({label, members});
  return self.grouped(groups);
}

py::array whitening(const Model& self, size_t k) {
  const size_t d = self.encoded().n_features();
  const bool full = self.structure().type == CovarianceType::full;
  return Doubles(full ? std::vector{d, d} : std::vector{d}, internal::whitening(self, k).data());
}

}  // namespace

void bind_model(py::module_& module) {
  py::class_<Structure>(module, "Structure")
      .def(py::init([](int type, bool shared) {
        return Structure{static_cast<CovarianceType>(type), shared};
      }))
      .def_property_readonly("type", [](Structure self) { return static_cast<int>(self.type); })
      .def_readonly("shared", &Structure::shared);
  module.def("check_model_size", &internal::check_model_size);

  module.def("count_parameters", &internal::count_parameters);
  module.def("checked_priors", &internal::checked_priors);

  py::class_<Model>(module, "Model")
      .def(py::init(&make_model))
      .def_property_readonly("structure", &Model::structure)
      .def_property_readonly("n_features", &Model::n_features)
      .def_property_readonly("n_parameters", &Model::n_parameters)
      .def_property_readonly("refinement", &Model::refinement)
      .def("without_class_moments", &internal::without_class_moments)
      .def_property_readonly("axis_count", &internal::axis_count)
      .def("classes", &Model::classes)
      .def("feature_names", &Model::feature_names)
      .def("ignored_features", &Model::ignored_features)
      .def("warnings", &Model::warnings)
      .def("p_value_warning", &Model::p_value_warning, py::call_guard<ReleasedGil>())
      .def("priors", array_getter(&Model::priors))
      .def("means", array_getter(&Model::means))
      .def("covariances", array_getter(&Model::covariances))
      .def("counts", array_getter(&Model::counts))
      .def("shrinkage", array_getter(&Model::shrinkage))
      .def("with_priors", [](const Model& self,
                             const Doubles& priors) { return self.with_priors(vector_of(priors)); })
      .def_property_readonly("is_mixture", &internal::is_mixture)
      .def("components", &Model::components)
      .def("component_classes", &Model::component_classes)
      .def("component_shares", &internal::component_shares)
      .def("grouped", &grouped)
      .def_property_readonly("temperature", &Model::temperature)
      .def("biases", array_getter(&Model::biases))
      .def("with_calibration", &Model::with_calibration)
      .def("marginal",
           [](const Model& self, const std::vector<size_t>& features, const CallOptions& call) {
             return without_gil(call, [&](const Execution& execution) {
               return self.marginal(features, execution);
             });
           })
      .def("with_means",
           [](const Model& self, const Doubles& means, std::vector<Label> classes,
              const Doubles& priors) {
             return self.with_means(vector_of(means), std::move(classes), vector_of(priors));
           })
      .def_property_readonly("encoding",
                             [](const Model& self) -> std::optional<int> {
                               const std::optional<Encoding> encoding = self.encoding();
                               return encoding ? std::optional(static_cast<int>(*encoding))
                                               : std::nullopt;
                             })
      .def_property_readonly("takes_gaps", &Model::takes_gaps)
      .def("encoded", &Model::encoded)
      .def("outlier_model", &internal::outlier_model, py::call_guard<ReleasedGil>())
      .def("fisher_axes", &internal::fisher_axes)
      .def("whitening", &whitening)
      .def("without_shortcut", &internal::without_shortcut);
}

}  // namespace fastbayes::python
