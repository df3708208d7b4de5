// Seeded data, and the theory in plain loops.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <fastbayes/fastbayes.hpp>
#include <random>
#include <vector>

namespace samples {

using fastbayes::CovarianceType;
using std::size_t;

inline constexpr std::array<fastbayes::Structure, 6> structures = {{
    {CovarianceType::full, false},
    {CovarianceType::full, true},
    {CovarianceType::diag, false},
    {CovarianceType::diag, true},
    {CovarianceType::spherical, false},
    {CovarianceType::spherical, true},
}};

struct Table {
  size_t d;
  std::vector<double> values;
  std::vector<int> labels;

  fastbayes::MatrixView rows() const { return {values, d}; }
  fastbayes::MatrixView row(size_t i) const { return {&values[i * d], 1, d}; }
};

// Overlapping classes with correlated features. Every value is exact in float32 too.
inline Table table(size_t n, size_t d, size_t classes, unsigned seed = 1) {
  std::mt19937 engine(seed);
  std::normal_distribution<double> normal;
  Table made{d, {}, {}};
  for (size_t i = 0; i < n; ++i) {
    const size_t k = i % classes;
    const double common = 0.5 * normal(engine);
    for (size_t j = 0; j < d; ++j) {
      const double phase = std::sin(static_cast<double>(k * (j + 1)));
      made.values.push_back(
          static_cast<float>(common + phase + (1 + 0.3 * phase) * normal(engine)));
    }
    made.labels.push_back(static_cast<int>(k));
  }
  return made;
}

// The rows have five features, and lie in six clusters that make three classes.
inline Table clustered(size_t n) {
  Table data = table(n, 5, 6);
  for (int& label : data.labels) label /= 2;
  return data;
}

inline double covariance(const fastbayes::Model& model, size_t k, size_t i, size_t j) {
  const size_t d = model.n_features();
  const size_t group = model.structure().shared ? 0 : k;
  switch (model.structure().type) {
    case CovarianceType::full: return model.covariances()[(group * d + i) * d + j];
    case CovarianceType::diag: return i == j ? model.covariances()[group * d + i] : 0.0;
    default: return i == j ? model.covariances()[group] : 0.0;
  }
}

// n x K, as products of conditional densities, by Gaussian elimination.
inline std::vector<double> log_densities(const fastbayes::Model& model, const Table& data) {
  const size_t d = data.d;
  const size_t classes = model.classes().size();
  std::vector<double> all(data.labels.size() * classes, 0.0);
  for (size_t k = 0; k < classes; ++k) {
    std::vector<double> matrix(d * d);
    for (size_t at = 0; at < d * d; ++at) matrix[at] = covariance(model, k, at / d, at % d);
    std::vector<double> gaps = data.values;
    for (size_t at = 0; at < gaps.size(); ++at) gaps[at] -= model.means()[k * d + at % d];
    for (size_t j = 0; j < d; ++j) {
      const double variance = matrix[j * d + j];
      for (size_t row = 0; row < data.labels.size(); ++row) {
        const double gap = gaps[row * d + j];
        all[row * classes + k] -= 0.5 * (gap * gap / variance + std::log(2 * M_PI * variance));
        for (size_t i = j + 1; i < d; ++i) gaps[row * d + i] -= matrix[i * d + j] / variance * gap;
      }
      for (size_t i = j + 1; i < d; ++i) {
        const double factor = matrix[i * d + j] / variance;
        for (size_t c = j; c < d; ++c) matrix[i * d + c] -= factor * matrix[j * d + c];
      }
    }
  }
  return all;
}

}  // namespace samples
