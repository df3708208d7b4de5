// Models and rows that strain the screen, and their answers in long double.
#pragma once

#include <ostream>

#include "api/access.hpp"
#include "model/state.hpp"
#include "plain.hpp"
#include "samples.hpp"

namespace fastbayes::detail::tests {

// Lengths are in deviations.
struct Strain {
  size_t d;
  // Of neighbouring features, in the means, the rows and any full covariance. At 1, all terms of a
  // sum are alike, so that their roundings add up and do not cancel.
  double correlation = 0.3;
  // How far the classes lie from each other, and all of them from zero.
  double apart = 1;
  double offset = 0;
  // How far the rows lie from their class.
  double reach = 1;
  // How much the classes' covariances differ in size.
  double variety = 0.6;
};

inline std::ostream& operator<<(std::ostream& out, const Strain& strain) {
  return out << "d " << strain.d << ", correlation " << strain.correlation << ", apart "
             << strain.apart << ", offset " << strain.offset << ", reach " << strain.reach
             << ", variety " << strain.variety;
}

class StrainedModel {
 public:
  StrainedModel(Structure structure, size_t count, Strain strain)
      : structure_(structure), strain_(strain), model_(parameters(count)) {}

  const Model& model() const { return model_; }

  // Row i lies about class first + i % count.
  Matrix rows(size_t n, size_t first, size_t count) {
    const size_t d = strain_.d;
    Matrix x = correlated(n, strain_.reach);
    for (size_t i = 0; i < n; ++i) {
      const double* mean = &model_.means()[(first + i % count) * d];
      for (size_t j = 0; j < d; ++j) x[i][j] = static_cast<double>(x[i][j] + mean[j]);
    }
    return x;
  }

 private:
  // The features have units of their own, which a bound must allow for.
  double deviation(size_t j) const {
    const double units[] = {1024, 64, 0.125};
    return 1.1 * units[structure_.type == CovarianceType::spherical ? 0 : j % 3];
  }

  Matrix correlated(size_t n, double size) {
    const double tie = strain_.correlation;
    double z = 0;
    return matrix_of(n, strain_.d, [&](size_t, size_t j) {
      const double fresh = draws_.uniform(-2, 2);
      z = j == 0 ? fresh : tie * z + std::sqrt(1 - tie * tie) * fresh;
      return size * z * deviation(j);
    });
  }

  ModelParameters parameters(size_t count) {
    const size_t d = strain_.d;
    ModelParameters made{structure_, d, correlated(count, strain_.apart).as<double>()};
    for (size_t at = 0; at < count * d; ++at) made.means[at] += strain_.offset * deviation(at % d);
    for (size_t k = 0; k < (structure_.shared ? 1 : count); ++k) {
      const double size = 1 + strain_.variety * draws_.uniform();
      for (size_t i = 0; i < (structure_.type == CovarianceType::spherical ? 1 : d); ++i) {
        const bool is_full = structure_.type == CovarianceType::full;
        for (size_t j = is_full ? 0 : i; j < (is_full ? d : i + 1); ++j) {
          made.covariances.push_back(
              size * (deviation(i) * deviation(j)) *
              std::pow(strain_.correlation, std::max(i, j) - std::min(i, j)));
        }
      }
    }
    return made;
  }

  Draws draws_;
  Structure structure_;
  Strain strain_;
  Model model_;
};

// Cholesky's factor of a class's covariance. Of a diagonal one, it is a single row.
inline Matrix covariance_factor(const Model& model, size_t k) {
  const size_t d = model.n_features();
  const auto entry = [&](size_t i, size_t j) { return Real{samples::covariance(model, k, i, j)}; };
  if (model.structure().type == CovarianceType::full) return lower_factor(matrix_of(d, d, entry));
  return matrix_of(1, d, [&](size_t, size_t j) { return std::sqrt(entry(j, j)); });
}

// n x K, for a model that is no mixture.
inline Matrix exact_distances(const Model& model, const Matrix& x) {
  const size_t d = x.columns;
  const Matrix means = as_matrix(model.means(), d);
  Matrix squared{x.rows, means.rows, std::vector<Real>(x.rows * means.rows)};
  for (size_t k = 0; k < means.rows; ++k) {
    const Matrix factor = covariance_factor(model, k);
    Matrix z = less(x, means[k]);
    if (factor.rows > 1) z = solved(factor, z);
    for (size_t i = 0; i < x.rows; ++i) {
      for (size_t j = 0; j < d && factor.rows == 1; ++j) z[i][j] /= factor[0][j];
      squared[i][k] = dot(z[i], z[i], d);
    }
  }
  return squared;
}

}  // namespace fastbayes::detail::tests
