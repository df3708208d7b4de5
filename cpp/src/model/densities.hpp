// Packs the densities of the Gaussians for the kernels, and chooses how to score them.
#pragma once

#include <cstddef>
#include <optional>
#include <type_traits>
#include <vector>

#include "fastbayes/model.hpp"
#include "kernels/table.hpp"
#include "model/whitening.hpp"
#include "support/numbers.hpp"

namespace fastbayes::detail {

// The methods are listed from the slowest and steadiest. The middle two need a shared covariance,
// and lose digits when classes lie far from their common centre c.
enum class Method : unsigned char {
  differences,  // |W_k (x - m_k)|^2
  whitened,     // |W (x - c) - W (m_k - c)|^2
  linear,       // (x - c)' S^-1 (m_k - m_0), which gives odds but no distances
  stored        // The rows are the classes' log-likelihoods already.
};

// These are the fastest methods whose rounding is small enough in one precision. float32 may have
// none.
struct Methods {
  std::optional<Method> distances;
  std::optional<Method> odds;
};

struct Densities {
  // The parameters must outlive it.
  Densities(const ModelParameters& parameters, Whitening factors);

  template <class T>
  Gaussians<T> gaussians() const {
    return {count, means.as<T>(), coefficients.as<T>(), whitening.stride()};
  }

  // Returns the point that a method subtracts from each row before all else.
  template <class T>
  const T* origin(Method method) const {
    return (method == Method::differences ? zeros : centre).as<T>();
  }

  // Returns unit spheres around the whitened means.
  template <class T>
  Gaussians<T> whitened_gaussians() const {
    static constexpr T unit = 1;
    return {count, whitened_means.as<T>(), &unit, 0};
  }

  // There are `count` Gaussians.
  std::size_t count;
  std::size_t features;
  Whitening whitening;
  Numbers coefficients;
  Numbers means;
  // There are enough zeros for a row, or for one number for each Gaussian.
  Numbers zeros;
  // A Gaussian's log-peak is its log-density at its own mean.
  std::vector<double> log_peaks;
  // Each feature meets no larger coefficient than this in any W.
  std::vector<double> largest_coefficients;

  // These four are empty unless the covariance is shared.
  Numbers centre;
  Numbers whitened_means;
  Numbers linear_panels;
  std::vector<double> linear_offsets;

  // This tells whether the scales of the features leave squares in the range of float32.
  bool in_narrow_range = false;
  Methods wide_methods;
  Methods narrow_methods;
  // This tells whether even one float32 row is scored in float32. A small model would gain nothing
  // by it.
  bool narrows_few_rows = false;
};

// Returns the most additions that any term of a linear score goes through.
inline std::size_t longest_sum(const Densities& densities) {
  const std::size_t d = densities.features;
  const bool has_runs = densities.count >= least_lines_for_runs && d > features_per_run;
  return has_runs ? features_per_run + divide_up(d, features_per_run) : d;
}

// Returns one row's log-densities, for parameters that will score no other row, and so are not
// worth inverting and packing. The result is empty unless the covariances are full, each class's
// own, and well conditioned.
std::vector<double> log_densities_once(const ModelParameters& parameters, const MatrixView& row);

}  // namespace fastbayes::detail
