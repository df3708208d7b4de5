// The algebra of an adjustment. Matrices are row-major, and cover only the features in use.
#include "training/adjustment.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/checks.hpp"
#include "support/linalg.hpp"
#include "support/rows.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;
using Doubles = std::vector<double>;

// This share of the old precision, the header's e, stays in the new one. So no variance grows past
// a million times its start.
constexpr double kept_share = 1e-6;

// Returns A B', for square matrices of n rows.
Doubles times_transposed(const Doubles& a, const Doubles& b, size_t n) {
  const TileKernels<double>& tile = kernels().tile64;
  const size_t strips = divide_up(n, tile.strip_rows);
  const size_t numbers = strips * tile.strip_rows * n;
  Aligned<double> room(2 * numbers + n);
  const Tile<double> in{room.data(), strips, n, strips * tile.strip_rows - n};
  const Tile<double> out{&room[numbers], strips, n, in.spare_rows};
  tile.load(source_of(MatrixView(a, n), 0, n), &room[2 * numbers], out.data, in.data);
  tile.product(in, pack_panels(b, n).data(), false, out, {});
  Doubles product(n * n);
  tile.store(out, n, product.data());
  return product;
}

Doubles transposed(const Doubles& matrix, size_t n) {
  Doubles flipped(n * n);
  for (size_t i = 0; i < n; ++i) {
    for (size_t j = 0; j < n; ++j) flipped[j * n + i] = matrix[i * n + j];
  }
  return flipped;
}

Doubles times_vector(const Doubles& matrix, const double* vector, size_t n) {
  Doubles product(n);
  for (size_t i = 0; i < n; ++i)
    product[i] = std::inner_product(vector, vector + n, &matrix[i * n], 0.0);
  return product;
}

// Returns the inverse of a lower triangle, which it finds row by row.
Doubles inverse_of_lower(const Doubles& lower, size_t n) {
  Doubles inverse(n * n, 0.0);
  for (size_t i = 0; i < n; ++i) {
    double* row = &inverse[i * n];
    row[i] = 1.0;
    for (size_t k = 0; k < i; ++k) {
      for (size_t j = 0; j <= k; ++j) row[j] -= lower[i * n + k] * inverse[k * n + j];
    }
    for (size_t j = 0; j <= i; ++j) row[j] /= lower[i * n + i];
  }
  return inverse;
}

// Returns the lower triangle R for which R' R = Q^-1.
Doubles inverse_root(const Doubles& q, size_t n) {
  const std::vector<size_t> all = features_in_use(n, {});
  const CholeskyInverse inverse({q.data(), n, all}, Doubles(n, 0.0));
  Doubles root(n * n, 0.0);
  for (size_t j = 0; j < n; ++j) {
    const double scale = 1.0 / std::sqrt(q[j * (n + 1)]);
    for (size_t i = j; i < n; ++i) root[i * n + j] = inverse.row(i)[j] * scale;
  }
  return root;
}

// Returns an entry of a diagonal Q, given that entry of I + A.
double precision_gain(double stretch) {
  return (1.0 - kept_share) * stretch * stretch + kept_share;
}

}  // namespace

Adjustable::Adjustable(const Components& components, size_t m)
    : d_(components.parameters.n_features),
      type_(components.parameters.structure.type),
      is_reshaped_(!components.densities.whitening.shared() &&
                   components.parameters.ignored_features.size() < d_),
      used_(features_in_use(d_, components.parameters.ignored_features)) {
  const size_t n = used_.size();
  const bool is_full = type_ == CovarianceType::full;
  std::vector<size_t> place(d_, n);
  for (size_t i = 0; i < n; ++i) place[used_[i]] = i;
  whitener_.resize(is_full ? n * n : n);
  components.densities.whitening.for_each_entry(m, [&](size_t i, size_t j, double coefficient) {
    if (place[i] < n && place[j] < n)
      whitener_[is_full ? place[i] * n + place[j] : place[i]] = coefficient;
  });
  root_ = is_full ? inverse_of_lower(whitener_, n) : whitener_;
  if (is_full) return;
  for (double& entry : root_) entry = 1.0 / entry;
}

size_t Adjustable::size() const {
  return shift_size() + (is_reshaped_ ? covariance_size(type_, used_.size()) : 0);
}

double Adjustable::repeats() const {
  return type_ == CovarianceType::spherical ? static_cast<double>(used_.size()) : 1.0;
}

// Returns (I + A)', or just its diagonal unless A is a full matrix.
Doubles Adjustable::stretch(const double* adjustment) const {
  const size_t n = used_.size();
  const double* a = adjustment + n;
  Doubles entries(has_matrix() ? n * n : n, 0.0);
  if (is_reshaped_ && type_ == CovarianceType::spherical) {
    entries.assign(n, *a);
  } else if (is_reshaped_) {
    std::copy_n(a, entries.size(), entries.begin());
  }
  for (size_t j = 0; j < n; ++j) entries[has_matrix() ? j * (n + 1) : j] += 1.0;
  return entries;
}

Doubles Adjustable::whitened(const Doubles& deviations) const {
  if (type_ == CovarianceType::full)
    return times_vector(whitener_, deviations.data(), deviations.size());
  Doubles scaled = deviations;
  for (size_t j = 0; j < deviations.size(); ++j) scaled[j] *= whitener_[j];
  return scaled;
}

void Adjustable::move(const double* adjustment, double* mean) const {
  const size_t n = used_.size();
  for (size_t i = 0; i < n; ++i) {
    mean[used_[i]] += type_ == CovarianceType::full
                          ? std::inner_product(adjustment, adjustment + i + 1, &root_[i * n], 0.0)
                          : root_[i] * adjustment[i];
  }
}

void Adjustable::reshape(const double* adjustment, double* covariance) const {
  if (!is_reshaped_) return;
  const size_t n = used_.size();
  const Doubles entries = stretch(adjustment);
  if (type_ == CovarianceType::spherical) {
    *covariance /= precision_gain(entries.front());
  } else if (type_ == CovarianceType::diag) {
    for (size_t j = 0; j < n; ++j) covariance[used_[j]] /= precision_gain(entries[j]);
  } else {
    Doubles q = times_transposed(entries, entries, n);
    for (double& entry : q) entry *= 1.0 - kept_share;
    for (size_t j = 0; j < n; ++j) q[j * (n + 1)] += kept_share;
    const Doubles root = times_transposed(root_, inverse_root(q, n), n);
    const Doubles product = times_transposed(root, root, n);
    for (size_t i = 0; i < n; ++i) {
      for (size_t j = 0; j <= i; ++j)
        covariance[used_[i] * d_ + used_[j]] = covariance[used_[j] * d_ + used_[i]] =
            product[i * n + j];
    }
  }
}

double Adjustable::peak_gain(const double* adjustment) const {
  const size_t n = used_.size();
  const double* a = adjustment + n;
  if (!has_matrix()) return repeats() * std::accumulate(a, adjustment + size(), 0.0);
  double trace = 0.0;
  for (size_t j = 0; j < n; ++j) trace += a[j * (n + 1)];
  return trace;
}

// With z = W g, the squared distance is z' Q z. So the gradient is the sum of w Q z for b, and the
// sum of w (I - (1 - e) (I + A) z z') for A.
void Adjustable::gradient(const double* adjustment, const DeviationSums& sums, double* out) const {
  const size_t n = used_.size();
  const Doubles entries = stretch(adjustment);
  const Doubles z = whitened(sums.deviations);
  double* of_a = out + n;
  if (!has_matrix()) {
    std::fill(of_a, out + size(), 0.0);
    for (size_t j = 0; j < n; ++j) {
      out[j] = precision_gain(entries[j]) * z[j];
      if (!is_reshaped_) continue;
      const double squares = whitener_[j] * sums.products[j] * whitener_[j];
      of_a[type_ == CovarianceType::diag ? j : 0] +=
          sums.weight - (1.0 - kept_share) * entries[j] * squares;
    }
    return;
  }
  const Doubles forward = transposed(entries, n);
  const Doubles there_and_back =
      times_vector(entries, times_vector(forward, z.data(), n).data(), n);
  for (size_t j = 0; j < n; ++j)
    out[j] = (1.0 - kept_share) * there_and_back[j] + kept_share * z[j];
  const Doubles squares =
      times_transposed(times_transposed(whitener_, sums.products, n), whitener_, n);
  const Doubles stretched = times_transposed(squares, forward, n);
  for (size_t at = 0; at < n * n; ++at) of_a[at] = -(1.0 - kept_share) * stretched[at];
  for (size_t j = 0; j < n; ++j) of_a[j * (n + 1)] += sums.weight;
}

// The guess takes z = W g to be normal about 0. Under a full covariance it gives all entries of z
// one variance, since the whitened axes follow the order of the columns, and the result must not.
void Adjustable::curvature(const DeviationSums& sums, double* out) const {
  const size_t n = used_.size();
  Doubles variances(n, 1.0);
  if (has_matrix() && sums.weight > 0.0) {
    const Doubles half = times_transposed(whitener_, sums.products, n);
    const double trace = std::inner_product(half.begin(), half.end(), whitener_.begin(), 0.0);
    variances.assign(n, trace / sums.weight / static_cast<double>(n));
  } else if (type_ != CovarianceType::full && sums.weight > 0.0) {
    for (size_t j = 0; j < n; ++j)
      variances[j] = whitener_[j] * sums.products[j] / sums.weight * whitener_[j];
  }
  std::fill(out + n, out + size(), has_matrix() ? sums.weight * variances[0] * variances[0] : 0.0);
  for (size_t j = 0; j < n; ++j) {
    out[j] = sums.weight * variances[j];
    if (!is_reshaped_ || has_matrix()) continue;
    // This is the mean of (1 - z^2)^2 for a normal z of that variance.
    const double of_square = 3.0 * variances[j] * variances[j] - 2.0 * variances[j] + 1.0;
    out[n + (type_ == CovarianceType::diag ? j : 0)] += sums.weight * of_square;
  }
}

}  // namespace fastbayes::detail
