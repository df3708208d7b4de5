// A rounded value moves a feature by its error times the polyline's slope. Those errors are carried
// through the largest whitening coefficients, and added as independent ones.
#include "model/encoding_rounding.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "model/rounding.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// Differences and products of smaller numbers stay well within float32.
constexpr double largest_narrow_entry = 1e30;

// Returns the mean square of a feature's error. Each segment counts by about the share of rows on
// it.
double mean_squared_error(const Polyline& line, const Polyline& ranks) {
  const auto share_below = [&](size_t i) {
    return 0.5 * std::erfc(-ranks.values[i] * std::sqrt(0.5));
  };
  double sum = 0.0;
  for (size_t i = 0; i + 1 < line.count; ++i) {
    const double size = std::max(std::abs(line.knots[i]), std::abs(line.knots[i + 1]));
    const double slope = std::abs(line.slopes[i]);
    if (std::max(size, slope) > largest_narrow_entry)
      return std::numeric_limits<double>::infinity();
    const double error =
        std::min(narrow_roundoff * size * slope, std::abs(line.values[i + 1] - line.values[i]));
    sum += (share_below(i + 1) - share_below(i)) * error * error;
  }
  return sum;
}

}  // namespace

double encoding_rounding(const ModelState& model) {
  const Encoder& encoder = *model.encoder;
  const Densities& densities = model.components->densities;
  double squares = 0.0;
  for (size_t j = 0; j < encoder.columns.size(); ++j) {
    if (!encoder.indices[j].suits_float()) return std::numeric_limits<double>::infinity();
    for (size_t f = encoder.starts[j]; f < encoder.starts[j + 1]; ++f) {
      const double error =
          mean_squared_error(encoder.polylines[f], encoder.polylines[encoder.starts[j]]);
      if (std::isinf(error)) return error;
      squares += error * std::pow(densities.largest_coefficients[f], 2);
    }
  }
  // As in the recipe, four times the norm covers the difference of two scores.
  return 4.0 * std::sqrt(squares) * std::max(1.0 / model.temperature, 1.0);
}

}  // namespace fastbayes::detail
