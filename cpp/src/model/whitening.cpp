// Factors each covariance through its correlation matrix, so that no test of rank depends on units,
// and multiplies by the packed factors.
#include "model/whitening.hpp"

#include <array>
#include <limits>
#include <numeric>

#include "support/checks.hpp"
#include "support/linalg.hpp"
#include "support/parallel.hpp"
#include "support/rows.hpp"

namespace fastbayes::detail {
namespace {

std::size_t coefficient_count(CovarianceType type, std::size_t d) {
  if (type != CovarianceType::full) return covariance_size(type, d);
  const std::size_t panels = divide_up(d, panel_rows);
  const std::size_t first_columns = d - (panels - 1) * panel_rows;
  return panel_rows * panels * (first_columns + d) / 2;
}

std::vector<double> triangle_times(const double* panels, std::size_t d,
                                   const std::vector<double>& vectors) {
  const TileKernels<double>& tile = kernels().tile64;
  const std::size_t count = vectors.size() / d;
  const std::size_t step = std::min(4 * tile.strip_rows, round_up(count, tile.strip_rows));
  const std::vector<double> zeros(d);
  Aligned<double> x(step * d);
  Aligned<double> y(step * d);
  std::vector<double> products(vectors.size());
  for (std::size_t first = 0; first < count; first += step) {
    const std::size_t rows = std::min(step, count - first);
    const std::size_t strips = divide_up(rows, tile.strip_rows);
    tile.load(source_of(MatrixView(vectors, d), first, rows), zeros.data(), y.data(), x.data());
    tile.triangular_product({x.data(), strips, d}, panels, y.data());
    tile.store({y.data(), strips, d}, rows, &products[first * d]);
  }
  return products;
}

bool all_equal(const std::vector<double>& covariances, std::size_t size) {
  return std::equal(covariances.data() + size, covariances.data() + covariances.size(),
                    covariances.data());
}

}  // namespace

std::vector<std::size_t> features_in_use(std::size_t features,
                                         const std::vector<std::size_t>& ignored) {
  std::vector<std::size_t> used;
  for (std::size_t j = 0; j < features; ++j) {
    if (!std::binary_search(ignored.begin(), ignored.end(), j)) used.push_back(j);
  }
  return used;
}

Aligned<double> pack_panels(const std::vector<double>& matrix, std::size_t d) {
  const std::size_t rows = matrix.size() / d;
  Aligned<double> panels(round_up(rows, panel_rows) * d);
  for (std::size_t i = 0; i < rows; ++i) {
    double* column = panels.data() + panel_start(i, d);
    for (std::size_t j = 0; j < d; ++j) column[j * panel_rows] = matrix[i * d + j];
  }
  return panels;
}

Whitening::Whitening(const ModelParameters& parameters, const std::vector<double>& noise,
                     const Execution& execution)
    : d_(parameters.n_features), type_(parameters.structure.type) {
  const CovarianceType given = type_;
  const std::vector<std::size_t> used = features_in_use(d_, parameters.ignored_features);
  if (given == CovarianceType::spherical && used.size() < d_) type_ = CovarianceType::diag;
  std::vector<double> used_noise(used.size(), parameter_noise);
  if (!noise.empty()) {
    for (std::size_t i = 0; i < used.size(); ++i) used_noise[i] = noise[used[i]];
  }

  const std::size_t size = covariance_size(given, d_);
  const std::size_t count =
      all_equal(parameters.covariances, size) ? 1 : parameters.covariances.size() / size;
  coefficients_.resize(count * coefficient_count(type_, d_));
  stride_ = count == 1 ? 0 : coefficient_count(type_, d_);
  log_determinants_.resize(count);

  std::vector<char> factored(count);
  const double operations = 4.0 * static_cast<double>(count * size) * static_cast<double>(d_);
  run_tasks(count,
            count_workers(execution, count, given == CovarianceType::full ? operations : 0.0),
            execution, count, [&](std::size_t k, std::size_t /*worker*/) {
              factored[k] = static_cast<char>(
                  factor(k, parameters.covariances.data() + k * size, given, used, used_noise));
            });
  for (std::size_t k = 0; k < count; ++k) {
    if (factored[k] == 0) singular_.push_back(k);
  }
}

bool Whitening::factor(std::size_t k, const double* covariance, CovarianceType given,
                       const std::vector<std::size_t>& used, const std::vector<double>& noise) {
  std::vector<double> scales(d_, 0.0);
  double log_determinant = 0.0;
  for (const std::size_t j : used) {
    const double variance = covariance[j * diagonal_step(given, d_)];
    if (!(variance >= std::numeric_limits<double>::min())) return false;
    scales[j] = 1.0 / std::sqrt(variance);
    log_determinant += std::log(variance);
  }

  double* coefficients = coefficients_.data() + k * stride_;
  if (type_ == CovarianceType::spherical) {
    coefficients[0] = 1.0 / covariance[0];
  } else if (type_ == CovarianceType::diag) {
    std::copy(scales.begin(), scales.end(), coefficients);
  } else {
    const CholeskyInverse inverse({covariance, d_, used}, noise);
    if (!inverse.exists()) return false;
    // Ignored features point at the first, and have a scale of 0.
    std::vector<std::size_t> place(d_);
    for (std::size_t i = 0; i < used.size(); ++i) {
      place[used[i]] = i;
      log_determinant -= 2.0 * std::log(inverse.row(i)[i]);
    }
    if (!used.empty()) {
      for_each_panel_entry([&](std::size_t i, std::size_t j, std::size_t at) {
        coefficients[at] = scales[i] != 0.0 ? inverse.row(place[i])[place[j]] * scales[j] : 0.0;
      });
    }
  }
  log_determinants_[k] = log_determinant;
  return true;
}

void Whitening::apply(std::size_t k, const double* x, double* out) const {
  if (type_ == CovarianceType::full) {
    kernels().rows64.triangular_product({x, 1, d_, 0}, coefficients_.data() + k * stride_,
                                        {out, 1, d_, 0});
  } else {
    for_each_entry(
        k, [&](std::size_t i, std::size_t j, double coefficient) { out[i] = coefficient * x[j]; });
  }
}

std::vector<double> Whitening::dense(std::size_t k) const {
  std::vector<double> lower(d_ * d_, 0.0);
  for_each_entry(k, [&](std::size_t i, std::size_t j, double coefficient) {
    lower[j * d_ + i] = coefficient;
  });
  return lower;
}

std::vector<double> Whitening::times(const std::vector<double>& vectors, std::size_t k) const {
  if (type_ == CovarianceType::full)
    return triangle_times(&coefficients_[k * stride_], d_, vectors);
  std::vector<double> products(vectors.size());
  for (std::size_t at = 0; at < vectors.size(); at += d_) apply(k, &vectors[at], &products[at]);
  return products;
}

Whitening::Transposed::Transposed(const Whitening& whitening, std::size_t k)
    : whitening_(whitening), k_(k) {
  if (whitening.type_ != CovarianceType::full) return;
  const std::size_t d = whitening.d_;
  std::vector<const double*> rows(d);
  const double* panel = &whitening.coefficients_[k * whitening.stride_];
  for (std::size_t top = 0, end = (d - 1) % panel_rows + 1; end <= d;
       top = end, end += panel_rows) {
    for (std::size_t i = top; i < end; ++i) rows[i] = panel + (i - top);
    panel += end * panel_rows;
  }
  panels_ = whitening.packed(
      [&](std::size_t i, std::size_t j) { return rows[d - 1 - j][(d - 1 - i) * panel_rows]; });
}

// Reversing all the vectors as one reverses each, and their order.
std::vector<double> Whitening::Transposed::times(const std::vector<double>& vectors) const {
  if (panels_.empty()) return whitening_.times(vectors, k_);
  std::vector<double> products =
      triangle_times(panels_.data(), whitening_.d_, {vectors.rbegin(), vectors.rend()});
  std::reverse(products.begin(), products.end());
  return products;
}

std::vector<double> Whitening::absolute_times(std::size_t k,
                                              const std::vector<double>& vector) const {
  std::vector<double> sums(d_ + panel_rows, 0.0);
  if (type_ != CovarianceType::full) {
    for_each_entry(k, [&](std::size_t i, std::size_t j, double coefficient) {
      sums[i] = std::abs(coefficient) * vector[j];
    });
  } else {
    const double* column = &coefficients_[k * stride_];
    for (std::size_t top = 0, end = (d_ - 1) % panel_rows + 1; end <= d_;
         top = end, end += panel_rows) {
      std::array<double, panel_rows> own{};
      for (std::size_t j = 0; j < end; ++j, column += panel_rows) {
        for (std::size_t r = 0; r < panel_rows; ++r) own[r] += std::abs(column[r]) * vector[j];
      }
      std::copy(own.begin(), own.end(), &sums[top]);
    }
  }
  sums.resize(d_);
  return sums;
}

void Whitening::raise_to_largest(std::size_t k, std::vector<double>& largest) const {
  if (type_ != CovarianceType::full) {
    return for_each_entry(k, [&](std::size_t /*i*/, std::size_t j, double coefficient) {
      largest[j] = std::max(largest[j], coefficient);
    });
  }
  static_assert(panel_rows == 4, "a column of a panel is written out below");
  const double* column = &coefficients_[k * stride_];
  for (std::size_t end = (d_ - 1) % panel_rows + 1; end <= d_; end += panel_rows) {
    for (std::size_t j = 0; j < end; ++j, column += panel_rows) {
      largest[j] = std::max(std::max(std::max(std::abs(column[0]), std::abs(column[1])),
                                     std::max(std::abs(column[2]), std::abs(column[3]))),
                            largest[j]);
    }
  }
}

Whitening pooled_whitening(const ModelParameters& parameters, const std::vector<double>& shares) {
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  const std::size_t size = parameters.covariances.size() / shares.size();
  ModelParameters pooled;
  pooled.structure = {parameters.structure.type, true};
  pooled.n_features = parameters.n_features;
  pooled.ignored_features = parameters.ignored_features;
  pooled.covariances.assign(size, 0.0);
  for (std::size_t k = 0; k < shares.size(); ++k) {
    for (std::size_t i = 0; i < size; ++i) {
      pooled.covariances[i] += shares[k] / total * parameters.covariances[k * size + i];
    }
  }
  // A mean of positive definite matrices is one, so no allowance for rounding is needed.
  return {pooled, std::vector<double>(parameters.n_features, 0.0), Execution{1}};
}

}  // namespace fastbayes::detail
