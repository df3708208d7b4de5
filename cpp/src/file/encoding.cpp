#include "file/encoding.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "file/labels.hpp"
#include "model/encoded_models.hpp"
#include "support/checks.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

std::vector<double> lower_triangle_of(const double* matrix, size_t d) {
  std::vector<double> triangle;
  for (size_t i = 0; i < d; ++i)
    triangle.insert(triangle.end(), matrix + i * d, matrix + i * d + i + 1);
  return triangle;
}

std::vector<double> symmetric_from(const std::vector<double>& triangle, size_t d) {
  if (triangle.size() != d * (d + 1) / 2) fail("a covariance of the columns has the wrong size");
  std::vector<double> matrix(d * d);
  for (size_t i = 0, at = 0; i < d; ++i) {
    for (size_t j = 0; j <= i; ++j) matrix[i * d + j] = matrix[j * d + i] = triangle[at++];
  }
  return matrix;
}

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
  ColumnMap column{read_labels(in), read_doubles(in), in.value<double>(), in.value<double>(),
                   read_each(in, 17, read_feature_map)};
  if (column.features.empty()) fail("a column has no features");
  return column;
}

}  // namespace

SavedEncoding encoding_to_save(const ModelState& model) {
  const ModelParameters& moments = *model.column_moments;
  const size_t size = covariance_size(moments.structure.type, moments.n_features);
  SavedEncoding saved{*model.encoder, moments.means, {}};
  for (size_t at = 0; at < moments.covariances.size(); at += size) {
    const double* own = &moments.covariances[at];
    if (at != 0 && std::equal(own, own + size, own - size)) {
      saved.covariances.emplace_back();
    } else if (moments.structure.type == CovarianceType::full) {
      saved.covariances.push_back(lower_triangle_of(own, moments.n_features));
    } else {
      saved.covariances.emplace_back(own, own + size);
    }
  }
  return saved;
}

SharedModel with_saved_encoding(ModelParts parts, const SavedEncoding& saved) {
  const ModelParameters& features = parts.components->parameters;
  const size_t d = saved.encoder.columns.size();
  const CovarianceType type = features.structure.type;
  // Repeats then take no more memory than the Gaussians, whose bytes were all in the file.
  if (d > features.n_features ||
      saved.covariances.size() != covariance_count(features.structure, features.classes.size())) {
    fail("the encoding does not fit the Gaussians");
  }
  std::vector<double> covariances;
  std::vector<double> own;
  for (const std::vector<double>& stored : saved.covariances) {
    if (!stored.empty()) own = type == CovarianceType::full ? symmetric_from(stored, d) : stored;
    if (own.size() != covariance_size(type, d))
      fail("a covariance of the columns has the wrong size");
    covariances.insert(covariances.end(), own.begin(), own.end());
  }
  return with_encoding(std::move(parts), saved.encoder, saved.means, std::move(covariances));
}

void write_encoding(Writer& out, const SavedEncoding& saved) {
  const auto write_list = [](Writer& to, const auto& items) { to.list(items); };
  out.value(saved.encoder.encoding);
  out.flag(saved.encoder.takes_gaps);
  write_each(out, saved.encoder.names, write_list);
  write_each(out, saved.encoder.columns, write_column_map);
  out.list(saved.means);
  write_each(out, saved.covariances, write_list);
}

SavedEncoding read_encoding(Reader& in) {
  EncoderParts encoder{in.value<Encoding>(), in.flag(),
                       read_each(in, 8, [](Reader& from) { return from.list<std::string>(); }),
                       read_each(in, 40, read_column_map)};
  return {std::move(encoder), read_doubles(in), read_each(in, 8, read_doubles)};
}

}  // namespace fastbayes::detail
