// Checks an encoder's parts, and builds the indices and polylines that encoding reads.
#include "model/encoder.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "support/checks.hpp"
#include "support/text.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

bool is_within_magnitude(double value) { return std::abs(value) <= max_magnitude; }

bool fits_its_column(const FeatureMap& feature, const ColumnMap& column) {
  const bool is_category = !column.levels.empty();
  const size_t values = feature.values.size();
  switch (feature.role) {
    case FeatureMap::Role::number:
    case FeatureMap::Role::gap_flag: return !is_category && values == 0;
    case FeatureMap::Role::rank:
    case FeatureMap::Role::curve:
      return !is_category && values != 0 && values == column.knots.size();
    case FeatureMap::Role::one_hot:
    case FeatureMap::Role::evidence: return is_category && values == column.levels.size();
  }
  return false;
}

bool is_possible_column(const ColumnMap& column) {
  const std::vector<double>& knots = column.knots;
  const auto is_possible_feature = [&](const FeatureMap& feature) {
    return fits_its_column(feature, column) && is_within_magnitude(feature.for_gap) &&
           std::all_of(feature.values.begin(), feature.values.end(), is_within_magnitude);
  };
  return knots.size() <= most_knots &&
         std::all_of(knots.begin(), knots.end(), is_within_magnitude) &&
         std::adjacent_find(knots.begin(), knots.end(), std::greater_equal<>()) == knots.end() &&
         is_within_magnitude(column.slope_below) && is_within_magnitude(column.slope_above) &&
         std::all_of(column.features.begin(), column.features.end(), is_possible_feature);
}

}  // namespace

Encoder::Encoder(EncoderParts parts) : EncoderParts(std::move(parts)), starts{0} {
  if (encoding > Encoding::curves) fail("unknown encoding");
  check_feature_names(names, columns.size());
  for (size_t j = 0; j < columns.size(); ++j) {
    const ColumnMap& column = columns[j];
    const std::string name = column_name(names, j);
    if (!is_possible_column(column)) fail("the encoding of ", name, " is impossible");
    starts.push_back(starts.back() + column.features.size());
    indices.emplace_back(column.levels, name);
    for (const FeatureMap& feature : column.features) {
      const bool has_knots = column.levels.empty() && !feature.values.empty();
      polylines.push_back(has_knots ? polyline_through(column.knots, feature.values) : Polyline{});
    }
  }
}

std::string column_name(const std::vector<std::string>& names, size_t j) {
  return names.empty() ? text("column ", j) : text("column ", Label(names[j]));
}

Polyline polyline_through(const std::vector<double>& knots, const std::vector<double>& values) {
  Polyline line{};
  line.count = knots.size();
  std::fill_n(line.knots, most_knots, std::numeric_limits<double>::infinity());
  std::copy(knots.begin(), knots.end(), line.knots);
  std::copy(values.begin(), values.end(), line.values);
  for (size_t i = 0; i + 1 < knots.size(); ++i) {
    line.slopes[i] = (values[i + 1] - values[i]) / (knots[i + 1] - knots[i]);
    if (!std::isfinite(line.slopes[i])) fail("two knots of an encoding lie too close together");
  }
  return line;
}

}  // namespace fastbayes::detail
