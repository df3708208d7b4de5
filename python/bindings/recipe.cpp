// Binds Recipe, whose numbers the exporters print. Its flat vectors become arrays of their true
// shapes.
#include "fastbayes/recipe.hpp"

#include <array>

#include "bindings.hpp"

namespace fastbayes::python {
namespace {

using internal::Recipe;

// Returns a getter for a field, as a read-only array of the shape that shape_of(recipe) gives.
template <class ShapeOf>
auto shaped(std::vector<double> Recipe::*field, ShapeOf shape_of) {
  return [=](const py::object& self) {
    const auto& recipe = self.cast<const Recipe&>();
    return array_over(recipe.*field, self).attr("reshape")(shape_of(recipe));
  };
}

}  // namespace

void bind_recipe(py::module_& module) {
  const auto flat = [](const Recipe&) { return py::make_tuple(-1); };
  const auto by_feature = [](const Recipe& self) { return py::make_tuple(-1, self.features); };
  // Each class has one stake for its odds, and two more for each amount that the costs grow with.
  const auto by_stake = [](const Recipe& self) {
    return py::make_tuple(-1, self.class_offsets.size() * (1 + 2 * self.amounts.size()));
  };
  const auto matrices = [](const Recipe& self) -> py::tuple {
    if (self.is_full) return py::make_tuple(-1, self.features, self.features);
    return py::make_tuple(-1, self.features);
  };
  py::class_<Recipe>(module, "Recipe")
      .def(py::init(&internal::recipe_of))
      .def_property_readonly("form",
                             [](const Recipe& self) {
                               constexpr std::array names = {"quadratic", "linear", "pairwise"};
                               return names[static_cast<std::size_t>(self.form)];
                             })
      .def_property_readonly("centre", shaped(&Recipe::centre, flat))
      .def_readonly("starts", &Recipe::starts)
      .def_property_readonly("offsets", shaped(&Recipe::offsets, flat))
      .def_property_readonly("means", shaped(&Recipe::means, by_feature))
      .def_property_readonly("whitenings", shaped(&Recipe::whitenings, matrices))
      .def_readonly("is_full", &Recipe::is_full)
      .def_property_readonly("slopes", shaped(&Recipe::slopes, by_feature))
      .def_readonly("tempering", &Recipe::tempering)
      .def_property_readonly("class_offsets", shaped(&Recipe::class_offsets, flat))
      .def_property_readonly("gains", shaped(&Recipe::gains, flat))
      .def_readonly("score_unit", &Recipe::score_unit)
      .def_property_readonly("outlier_limits", shaped(&Recipe::outlier_limits, flat))
      .def_readonly("outlier_action", &Recipe::outlier_action)
      .def_readonly("markers", &Recipe::markers)
      .def_readonly("choices", &Recipe::choices)
      .def_readonly("amounts", &Recipe::amounts)
      .def_readonly("amount_limit", &Recipe::amount_limit)
      .def_property_readonly("regrets", shaped(&Recipe::regrets, by_stake))
      .def_readonly("weighs_in_logs", &Recipe::weighs_in_logs)
      .def_readonly("is_in_range", &Recipe::is_in_range)
      .def_readonly("arithmetic_rounding", &Recipe::arithmetic_rounding)
      .def_readonly("row_rounding", &Recipe::row_rounding);
}

}  // namespace fastbayes::python
