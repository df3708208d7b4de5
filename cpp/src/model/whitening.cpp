#include "model/whitening.hpp"

#include <limits>
#include <numeric>

#include "support/checks.hpp"
#include "support/linalg.hpp"
#include "support/parallel.hpp"

namespace fastbayes::detail {
namespace {

std::size_t coefficient_count(CovarianceType type, std::size_t d) {
  if (type != CovarianceType::full) return covariance_size(type, d);
  const std::size_t panels = divide_up(d, panel_rows);
  const std::size_t first_columns = d - (panels - 1) * panel_rows;
  return panel_rows * panels * (first_columns + d) / 2;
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

std::vector<double> correlation_of(const double* covariance, std::size_t d,
                                   const std::vector<std::size_t>& features) {
  const std::size_t size = features.size();
  std::vector<double> scales(size);
  for (std::size_t i = 0; i < size; ++i) {
    scales[i] = 1.0 / std::sqrt(covariance[features[i] * (d + 1)]);
  }
  std::vector<double> correlation(size * size);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < size; ++j) {
      correlation[i * size + j] =
          covariance[features[i] * d + features[j]] * (scales[i] * scales[j]);
    }
    correlation[i * size + i] = 1.0;
  }
  return correlation;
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
  for (std::size_t i = 0; i < used.size() && !noise.empty(); ++i) used_noise[i] = noise[used[i]];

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
    std::vector<double> inverse = correlation_of(covariance, d_, used);
    if (!invert_cholesky(inverse, noise)) return false;
    std::vector<std::size_t> place(d_);
    for (std::size_t i = 0; i < used.size(); ++i) {
      place[used[i]] = i;
      log_determinant -= 2.0 * std::log(inverse[i * (used.size() + 1)]);
    }
    for_each_panel_entry([&](std::size_t i, std::size_t j, std::size_t at) {
      if (scales[i] != 0.0 && scales[j] != 0.0) {
        coefficients[at] = inverse[place[i] * used.size() + place[j]] * scales[j];
      }
    });
  }
  log_determinants_[k] = log_determinant;
  return true;
}

void Whitening::apply(std::size_t k, const double* x, double* out) const {
  if (type_ == CovarianceType::full) {
    kernels().row.triangular_product(x, d_, coefficients_.data() + k * stride_, out);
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
  if (type_ == CovarianceType::full) return lower_times(dense(k), d_, vectors);
  std::vector<double> products(vectors.size());
  for (std::size_t at = 0; at < vectors.size(); at += d_) apply(k, &vectors[at], &products[at]);
  return products;
}

std::vector<double> Whitening::transposed_times(const std::vector<double>& vectors,
                                                std::size_t k) const {
  return type_ == CovarianceType::full ? lower_transposed_times(dense(k), d_, vectors)
                                       : times(vectors, k);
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
