// Shrinks covariances for the file, by dropping upper triangles and repeats, and restores them.
#include "file/saved_moments.hpp"

#include <algorithm>
#include <cmath>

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

bool are_finite(const std::vector<double>& values) {
  return std::all_of(values.begin(), values.end(),
                     [](double value) { return std::isfinite(value); });
}

}  // namespace

SavedMoments moments_to_save(const ModelParameters& moments) {
  const size_t size = covariance_size(moments.structure.type, moments.n_features);
  SavedMoments saved{moments.means, {}};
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

ModelParameters with_saved_moments(ModelParameters shape, const SavedMoments& saved) {
  const size_t d = shape.n_features;
  const CovarianceType type = shape.structure.type;
  if (saved.means.size() != shape.classes.size() * d ||
      saved.covariances.size() != covariance_count(shape.structure, shape.classes.size())) {
    fail("the moments of the columns do not fit the Gaussians");
  }
  shape.means = saved.means;
  shape.covariances.clear();
  std::vector<double> own;
  for (const std::vector<double>& stored : saved.covariances) {
    if (!stored.empty()) own = type == CovarianceType::full ? symmetric_from(stored, d) : stored;
    if (own.size() != covariance_size(type, d))
      fail("a covariance of the columns has the wrong size");
    shape.covariances.insert(shape.covariances.end(), own.begin(), own.end());
  }
  if (!are_finite(shape.means) || !are_finite(shape.covariances))
    fail("a moment of the columns is not finite");
  return shape;
}

void write_saved_moments(Writer& out, const SavedMoments& saved) {
  out.list(saved.means);
  write_each(out, saved.covariances, [](Writer& to, const auto& numbers) { to.list(numbers); });
}

SavedMoments read_saved_moments(Reader& in) {
  const auto read_numbers = [](Reader& from) { return from.list<std::vector<double>>(); };
  // A braced list is evaluated in order.
  return {read_numbers(in), read_each(in, count_bytes, read_numbers)};
}

}  // namespace fastbayes::detail
