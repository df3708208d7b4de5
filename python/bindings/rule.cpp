// Binds Rule. The questions that a rule answers about rows are in queries.cpp.
#include "bindings.hpp"

namespace fastbayes::python {

void bind_rule(py::module_& module) {
  py::class_<Rule>(module, "Rule")
      .def(py::init([](const Model& model, const std::optional<Loss>& loss,
                       std::optional<double> outlier_level, bool marginalize,
                       std::optional<double> nodata, std::optional<double> outlier_distance) {
        return Rule(model, loss,
                    {outlier_level, marginalize ? Missing::marginalize : Missing::raise, nodata,
                     outlier_distance});
      }))
      .def("model", &Rule::model)
      .def("loss", &Rule::loss)
      .def("actions", &Rule::actions)
      .def_property_readonly("outlier_level",
                             [](const Rule& self) { return self.options().outlier_level; })
      .def_property_readonly(
          "marginalize",
          [](const Rule& self) { return self.options().missing == Missing::marginalize; })
      .def_property_readonly("nodata", [](const Rule& self) { return self.options().nodata; })
      .def_property_readonly("outlier_distance",
                             [](const Rule& self) { return self.options().outlier_distance; })
      .def("with_per_unit", &Rule::with_per_unit)
      .def("per_unit",
           [](const Rule& self) {
             std::vector<std::pair<std::size_t, Loss>> pairs;
             for (const PerUnit& each : self.per_unit())
               pairs.emplace_back(each.feature, each.loss);
             return pairs;
           })
      .def("with_budget",
           [](const Rule& self, const Label& action, double share, const py::array& rows,
              const CallOptions& call) {
             const MatrixView view = view_of(rows);
             return without_gil(call, [&](const Execution& execution) {
               return self.with_budget(action, share, view, execution);
             });
           })
      .def_property_readonly("budgets", &Rule::budgets)
      .def_property_readonly("surcharges", &Rule::surcharges)
      .def_property_readonly("purpose", &internal::purpose_of)
      .def("with_purpose", &internal::with_purpose)
      .def("route", [](const Rule& self, const py::array& rows) {
        const internal::Route route = internal::route_of(self, view_of(rows));
        return py::dict(py::arg("precision") = route.precision, py::arg("method") = route.method,
                        py::arg("screened") = route.screened,
                        py::arg("abandoned") = route.abandoned, py::arg("redone") = route.redone,
                        py::arg("one_by_one") = route.one_by_one);
      });
}

}  // namespace fastbayes::python
