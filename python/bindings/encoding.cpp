// Binds the calls that learn an encoding, and the maps that were learned.
#include <algorithm>
#include <array>
#include <memory>
#include <string>

#include "bindings.hpp"

namespace fastbayes::python {
namespace {

using internal::ColumnMap;
using internal::FeatureMap;

TableOptions make_table_options(int encoding, std::vector<std::string> names,
                                std::vector<std::vector<Label>> levels, Structure structure,
                                const EstimateOptions& estimate, const MixtureOptions& mixture,
                                const Codes& groups, std::optional<double> refinement,
                                double temperature) {
  return {static_cast<Encoding>(encoding),
          std::move(names),
          std::move(levels),
          structure,
          estimate,
          mixture,
          {groups.data(), groups.data() + groups.size()},
          refinement,
          temperature};
}

// Wraps a function that has the arguments of fit_table, so that it takes Python's arrays and runs
// without the GIL.
template <class Learn>
auto on_table(Learn learn) {
  return [learn](const py::array& rows, const Codes& codes, std::vector<Label> labels,
                 const Doubles& weights, const TableOptions& options, const CallOptions& call) {
    TrainingView data(rows, codes, std::move(labels), weights);
    return without_gil(call, [&](const Execution& execution) {
      return learn(data.rows, data.take_labels(), options, data.weights, execution);
    });
  };
}

// Returns the encoded rows in an array that owns them, so that they are not copied.
py::array encode_for_validation(const py::array& rows, const Codes& codes,
                                std::vector<Label> labels, const Doubles& weights,
                                const TableOptions& options, const CallOptions& call) {
  const auto encode = on_table(&internal::encode_for_validation);
  auto held = std::make_unique<internal::EncodedRows>(
      encode(rows, codes, std::move(labels), weights, options, call));
  const py::capsule owner(held.get(),
                          [](void* own) { delete static_cast<internal::EncodedRows*>(own); });
  const internal::EncodedRows& encoded = *held.release();
  return {encoded.single ? py::dtype::of<float>() : py::dtype::of<double>(),
          {encoded.rows, encoded.features},
          encoded.bytes.data(),
          owner};
}

// Returns the sorted, distinct pairs of a column and a number that is none of that column's levels.
std::vector<std::pair<std::size_t, double>> distinct_unseen_numbers(const Model& model,
                                                                    const py::array& rows) {
  auto found = internal::unseen_numbers(model, view_of(rows));
  std::sort(found.begin(), found.end());
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

const char* role_name(const FeatureMap& map) {
  constexpr std::array names = {"number", "rank", "curve", "gap_flag", "one_hot", "evidence"};
  static_assert(names.size() == static_cast<std::size_t>(FeatureMap::Role::evidence) + 1);
  return names[static_cast<std::size_t>(map.role)];
}

}  // namespace

void bind_encoding(py::module_& module) {
  py::class_<TableOptions>(module, "TableOptions").def(py::init(&make_table_options));
  py::class_<FeatureMap>(module, "FeatureMap")
      .def_property_readonly("role", &role_name)
      .def_readonly("values", &FeatureMap::values)
      .def_readonly("for_gap", &FeatureMap::for_gap);
  py::class_<ColumnMap>(module, "ColumnMap")
      .def_property_readonly("levels",
                             [](const ColumnMap& self) {
                               py::list values;
                               for (const Label& level : self.levels)
                                 values.append(value_of(level));
                               return py::tuple(values);
                             })
      .def_property_readonly("is_text", &ColumnMap::is_text)
      .def_readonly("knots", &ColumnMap::knots)
      .def_readonly("slope_below", &ColumnMap::slope_below)
      .def_readonly("slope_above", &ColumnMap::slope_above)
      .def_readonly("features", &ColumnMap::features);
  module.def("fit_table", on_table(&fit_table));
  module.def("encode_for_validation", &encode_for_validation);
  module.def("encoding_size", on_table(&internal::encoding_size));
  module.def("column_maps", &internal::column_maps, py::return_value_policy::copy);
  module.def("encoding_rounding", &internal::encoding_rounding);
  module.def("unseen_numbers", &distinct_unseen_numbers);
}

}  // namespace fastbayes::python
