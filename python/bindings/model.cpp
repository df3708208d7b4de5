#include <string>

#include "bindings.hpp"

namespace fastbayes::python {
namespace {

using std::size_t;

auto numbers(const std::vector<double>& (Model::*getter)() const noexcept) {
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
  const size_t d = self.n_features();
  const bool full = self.structure().type == CovarianceType::full;
  return Doubles(full ? std::vector{d, d} : std::vector{d}, internal::whitening(self, k).data());
}

void nearest(const Model& self, const py::array& rows, py::array& index, py::array& distance,
             const CallOptions& call) {
  const MatrixView view = view_of(rows);
  const IndexOutput indices = index_output(index, std::nullopt);
  const RealOutput distances = real_output(distance);
  without_gil(
      call, [&](const Execution& execution) { self.nearest(view, indices, distances, execution); });
}

void top(const Model& self, size_t count, const py::array& rows, py::array& index,
         py::array& posterior, const GivenOptions& given) {
  const MatrixView view = view_of(rows);
  const IndexOutput indices = index_output(index, std::nullopt);
  const RealOutput posteriors = real_output(posterior);
  without_gil_given(given, [&](const RowInputs& inputs, const Execution& execution) {
    self.top(view, count, indices, posteriors, inputs, execution);
  });
}

void log_likelihood_ratio(const Model& self, const Label& first, const Label& second,
                          const py::array& rows, py::array& out, const CallOptions& call) {
  const MatrixView view = view_of(rows);
  const RealOutput output = real_output(out);
  without_gil(call, [&](const Execution& execution) {
    self.log_likelihood_ratio(view, first, second, output, execution);
  });
}

void transform(const Model& self, size_t components, const py::array& rows, py::array& out,
               const CallOptions& call) {
  const MatrixView view = view_of(rows);
  const RealOutput output = real_output(out);
  without_gil(call, [&](const Execution& execution) {
    self.transform(view, components, output, execution);
  });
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

  module.def("checked_priors", &internal::checked_priors);

  py::class_<Model>(module, "Model")
      .def(py::init(&make_model))
      .def_property_readonly("structure", &Model::structure)
      .def_property_readonly("n_features", &Model::n_features)
      .def_property_readonly("axis_count", &internal::axis_count)
      .def("classes", &Model::classes)
      .def("feature_names", &Model::feature_names)
      .def("ignored_features", &Model::ignored_features)
      .def("warnings", &Model::warnings)
      .def("p_value_warning", &Model::p_value_warning, py::call_guard<ReleasedGil>())
      .def("priors", numbers(&Model::priors))
      .def("means", numbers(&Model::means))
      .def("covariances", numbers(&Model::covariances))
      .def("counts", numbers(&Model::counts))
      .def("shrinkage", numbers(&Model::shrinkage))
      .def("with_priors", [](const Model& self,
                             const Doubles& priors) { return self.with_priors(vector_of(priors)); })
      .def_property_readonly("is_mixture", &internal::is_mixture)
      .def("components", &Model::components)
      .def("component_classes", &Model::component_classes)
      .def("component_shares", &internal::component_shares)
      .def("grouped", &grouped)
      .def_property_readonly("temperature", &Model::temperature)
      .def("biases", numbers(&Model::biases))
      .def("with_calibration", &Model::with_calibration)
      .def("marginal",
           [](const Model& self, const std::vector<size_t>& features, const CallOptions& call) {
             return without_gil(call, [&](const Execution& execution) {
               return self.marginal(features, execution);
             });
           })
      .def("predict_small", small_index_query<Model>(&Model::predict_index, &Model::predict_index))
      .def("predict_index", index_query<Model>(&Model::predict_index))
      .def("predict_proba", real_query(&Model::predict_proba))
      .def("predict_log_proba", real_query(&Model::predict_log_proba))
      .def("predict_index_given", index_query(&Model::predict_index_given))
      .def("predict_proba_given", real_query(&Model::predict_proba_given))
      .def("predict_log_proba_given", real_query(&Model::predict_log_proba_given))
      .def("top", &top)
      .def("with_means",
           [](const Model& self, const Doubles& means, std::vector<Label> classes,
              const Doubles& priors) {
             return self.with_means(vector_of(means), std::move(classes), vector_of(priors));
           })
      .def("fisher_axes", &internal::fisher_axes)
      .def("log_density", real_query(&Model::log_density))
      .def("discriminants", real_query(&Model::discriminants))
      .def("log_evidence", real_query(&Model::log_evidence))
      .def("squared_mahalanobis", real_query(&Model::squared_mahalanobis))
      .def("mahalanobis", real_query(&Model::mahalanobis))
      .def("p_values", real_query(&Model::p_values))
      .def("whitening", &whitening)
      .def("without_shortcut", &internal::without_shortcut)
      .def("nearest", &nearest)
      .def("log_likelihood_ratio", &log_likelihood_ratio)
      .def("transform", &transform);
}

}  // namespace fastbayes::python
