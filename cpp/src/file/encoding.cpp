// Lays out the encoder's maps as bytes, and checks a saved encoding before a model takes it.
#include "file/encoding.hpp"

#include <string>
#include <utility>

#include "file/labels.hpp"
#include "model/encoded_models.hpp"

namespace fastbayes::detail {
namespace {

// These are the sizes of maps whose lists are all empty.
constexpr std::size_t least_feature_map_bytes = 1 + count_bytes + sizeof(double);
constexpr std::size_t least_column_map_bytes = 3 * count_bytes + 2 * sizeof(double);

std::vector<double> read_doubles(Reader& in) { return in.list<std::vector<double>>(); }

void write_column_map(Writer& out, const ColumnMap& column) {
  write_labels(out, column.levels);
  out.list(column.knots);
  out.value(column.slope_below);
  out.value(column.slope_above);
  write_each(out, column.features, [](Writer& to, const FeatureMap& feature) {
    to.value(feature.role);
    to.list(feature.values);
    to.value(feature.for_gap);
  });
}

FeatureMap read_feature_map(Reader& in) {
  // A braced list is evaluated in order.
  return {in.value<FeatureMap::Role>(), read_doubles(in), in.value<double>()};
}

ColumnMap read_column_map(Reader& in) {
  return {read_labels(in), read_doubles(in), in.value<double>(), in.value<double>(),
          read_each(in, least_feature_map_bytes, read_feature_map)};
}

}  // namespace

SavedEncoding encoding_to_save(const ModelState& model) {
  return {*model.encoder, moments_to_save(*model.column_moments)};
}

SharedModel with_saved_encoding(ModelParts parts, const SavedEncoding& saved) {
  for (const ColumnMap& column : saved.encoder.columns) {
    if (column.features.empty()) fail("a column has no features");
  }
  const ModelParameters& features = parts.components->parameters;
  ModelParameters shape{features.structure, saved.encoder.columns.size()};
  shape.classes = features.classes;
  // With no more columns than features, the restored covariances take no more memory than the
  // Gaussians, whose bytes were all in the file.
  if (shape.n_features > features.n_features) fail("the encoding does not fit the Gaussians");
  ModelParameters moments = with_saved_moments(std::move(shape), saved.moments);
  return with_encoding(std::move(parts), saved.encoder, std::move(moments.means),
                       std::move(moments.covariances));
}

void write_encoder(Writer& out, const EncoderParts& encoder) {
  out.value(encoder.encoding);
  out.flag(encoder.takes_gaps);
  write_texts(out, encoder.names);
  write_each(out, encoder.columns, write_column_map);
}

EncoderParts read_encoder(Reader& in) {
  return {in.value<Encoding>(), in.flag(), read_texts(in),
          read_each(in, least_column_map_bytes, read_column_map)};
}

void write_encoding(Writer& out, const SavedEncoding& saved) {
  write_encoder(out, saved.encoder);
  write_saved_moments(out, saved.moments);
}

SavedEncoding read_encoding(Reader& in) { return {read_encoder(in), read_saved_moments(in)}; }

}  // namespace fastbayes::detail
