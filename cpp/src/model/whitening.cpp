#include "model/whitening.hpp"

#include <limits>

#include "support/checks.hpp"
#include "support/linalg.hpp"
#include "support/parallel.hpp"

namespace fastbayes::detail {
namespace {

std::size_t weight_count(CovarianceType type, std::size_t d) {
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
  weights_.resize(count * weight_count(type_, d_));
  stride_ = count == 1 ? 0 : weight_count(type_, d_);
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

  double* weights = weights_.data() + k * stride_;
  if (type_ == CovarianceType::spherical) {
    weights[0] = 1.0 / covariance[0];
  } else if (type_ == CovarianceType::diag) {
    std::copy(scales.begin(), scales.end(), weights);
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
        weights[at] = inverse[place[j] * used.size() + place[i]] * scales[j];
      }
    });
  }
  log_determinants_[k] = log_determinant;
  return true;
}

void Whitening::apply(std::size_t k, const double* x, double* out) const {
  if (type_ == CovarianceType::full) {
    kernels().row.triangular_product(x, d_, weights_.data() + k * stride_, out);
  } else {
    for_each_entry(k, [&](std::size_t i, std::size_t j, double weight) { out[i] = weight * x[j]; });
  }
}

std::vector<double> Whitening::dense(std::size_t k) const {
  std::vector<double> lower(d_ * d_, 0.0);
  for_each_entry(k,
                 [&](std::size_t i, std::size_t j, double weight) { lower[j * d_ + i] = weight; });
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

}  // namespace fastbayes::detail
