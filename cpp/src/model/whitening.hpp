// Holds, for each covariance S, the lower triangle W with W S W' = I, in the kernels' layout.
// Ignored features have zero rows and columns, so they add nothing, yet NaN in them still shows.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "fastbayes/execution.hpp"
#include "fastbayes/model.hpp"
#include "kernels/table.hpp"
#include "support/aligned.hpp"

namespace fastbayes::detail {

// Rounding may add this much to the variance of a standardised feature in a given covariance.
constexpr double parameter_noise = 4e-15;

std::vector<std::size_t> features_in_use(std::size_t features,
                                         const std::vector<std::size_t>& ignored);

// Returns where row i of a packed matrix of d columns starts. Its entries are panel_rows apart.
inline std::size_t panel_start(std::size_t i, std::size_t d) {
  return (i - i % panel_rows) * d + i % panel_rows;
}
// Packs a row-major matrix of d columns into panels.
Aligned<double> pack_panels(const std::vector<double>& matrix, std::size_t d);
// Writes out = A x, for the panels of a matrix A. `out` needs room for three more numbers.
inline void times_row(const double* panels, const double* x, std::size_t d, std::size_t outputs,
                      double* out) {
  kernels().rows64.product({x, 1, d, 0}, panels, {out, 1, outputs, 0});
}

class Whitening {
 public:
  // This holds W' for several products. With its rows and columns reversed it is a lower triangle
  // too, so the same kernel serves.
  class Transposed {
   public:
    Transposed(const Whitening& whitening, std::size_t k);
    std::vector<double> times(const std::vector<double>& vectors) const;
    // The panels are empty unless W is full.
    const Aligned<double>& panels() const { return panels_; }

   private:
    const Whitening& whitening_;
    std::size_t k_;
    Aligned<double> panels_;
  };

  // noise[j] is the variance that rounding adds to standardised feature j. If it is empty, all get
  // parameter_noise.
  Whitening(const ModelParameters& parameters, const std::vector<double>& noise,
            const Execution& execution);

  // Lists the covariances that are not positive definite. If there is one, the whole object is
  // unusable.
  const std::vector<std::size_t>& singular() const { return singular_; }

  // These may differ from the parameters': equal covariances are shared, and a spherical one that
  // ignores features is diagonal.
  CovarianceType type() const { return type_; }
  bool shared() const { return stride_ == 0; }

  const Aligned<double>& coefficients() const { return coefficients_; }
  std::size_t stride() const { return stride_; }
  double log_determinant(std::size_t k) const { return log_determinants_[shared() ? 0 : k]; }

  // Writes out = W x. `out` needs room for three more numbers.
  void apply(std::size_t k, const double* x, double* out) const;
  // These return W v and W' v for each run v of d numbers.
  std::vector<double> times(const std::vector<double>& vectors, std::size_t k = 0) const;
  std::vector<double> transposed_times(const std::vector<double>& vectors,
                                       std::size_t k = 0) const {
    return Transposed(*this, k).times(vectors);
  }
  // Returns |W| v, where |W| has the absolute value of each entry.
  std::vector<double> absolute_times(std::size_t k, const std::vector<double>& vector) const;
  // Raises each feature's number to the largest magnitude in its column of W.
  void raise_to_largest(std::size_t k, std::vector<double>& largest) const;
  // Returns the d x d inverse W' W of a full covariance.
  std::vector<double> precision(std::size_t k) const { return transposed_times(dense(k), k); }

  // Packs the lower triangle of entry(i, j) in the layout of one W.
  template <class Entry>
  Aligned<double> packed(Entry entry) const {
    Aligned<double> panels(coefficients_.size() / log_determinants_.size());
    for_each_panel_entry(
        [&](std::size_t i, std::size_t j, std::size_t at) { panels[at] = entry(i, j); });
    return panels;
  }

  // Calls visit(i, j, W[i][j]) for the entries that may differ from zero.
  template <class Visit>
  void for_each_entry(std::size_t k, Visit visit) const {
    const double* coefficients = coefficients_.data() + k * stride_;
    if (type_ == CovarianceType::full) {
      for_each_panel_entry(
          [&](std::size_t i, std::size_t j, std::size_t at) { visit(i, j, coefficients[at]); });
    } else {
      const bool diagonal = type_ == CovarianceType::diag;
      const double root = std::sqrt(coefficients[0]);
      for (std::size_t j = 0; j < d_; ++j) visit(j, j, diagonal ? coefficients[j] : root);
    }
  }

 private:
  // Calls visit(i, j, at) for each entry of the lower triangle and its place in the panels. A panel
  // has the rows from `top` up to `end`, and only the first may be short.
  template <class Visit>
  void for_each_panel_entry(Visit visit) const {
    std::size_t at = 0;
    for (std::size_t top = 0, end = (d_ - 1) % panel_rows + 1; end <= d_;
         top = end, end += panel_rows) {
      for (std::size_t j = 0; j < top; ++j, at += panel_rows) {
        for (std::size_t r = 0; r < panel_rows; ++r) visit(top + r, j, at + r);
      }
      for (std::size_t j = top; j < end; ++j, at += panel_rows) {
        for (std::size_t i = j; i < end; ++i) visit(i, j, at + i - top);
      }
    }
  }

  bool factor(std::size_t k, const double* covariance, CovarianceType given,
              const std::vector<std::size_t>& used, const std::vector<double>& noise);
  // Returns W as a column-major d x d matrix.
  std::vector<double> dense(std::size_t k) const;

  std::size_t d_;
  CovarianceType type_;
  std::size_t stride_ = 0;
  Aligned<double> coefficients_;
  std::vector<double> log_determinants_;
  std::vector<std::size_t> singular_;
};

// Returns the whitening of the mean of per-class covariances, weighted by these shares.
Whitening pooled_whitening(const ModelParameters& parameters, const std::vector<double>& shares);

}  // namespace fastbayes::detail
