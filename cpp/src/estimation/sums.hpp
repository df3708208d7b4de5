// Weights, means and centred sums of products, and how two sets of them combine.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "fastbayes/label.hpp"
#include "fastbayes/structure.hpp"
#include "kernels/table.hpp"
#include "support/aligned.hpp"

namespace fastbayes::detail {

// Where sum (x_i - m_i)(x_j - m_j) is kept: in a staircase (kernels/table.hpp) for full
// covariances, and for the others in a padded row that has the diagonal alone.
class ScatterLayout {
 public:
  ScatterLayout(CovarianceType type, std::size_t features)
      : full_(type == CovarianceType::full), features_(features) {}

  bool full() const { return full_; }
  std::size_t size() const { return full_ ? row_start(padded()) : padded(); }
  // The entries of row i up to the diagonal are consecutive. For full covariances only.
  static std::size_t row_start(std::size_t i) {
    const std::size_t step = i / step_rows;
    return (step + 1) * step_rows * (step * step_rows / 2 + i % step_rows);
  }
  std::size_t diagonal(std::size_t j) const { return full_ ? row_start(j) + j : j; }

  // Of a Block. A multiple of 512 bytes would put a column in just a few sets of the cache.
  std::size_t stride() const { return padded() % 64 == 0 ? padded() + step_rows : padded(); }
  void add_rows(double* rows, std::size_t count, double* scatter,
                const UpcomingRows& next = {}) const;

 private:
  std::size_t padded() const { return round_up(features_, step_rows); }
  bool full_;
  std::size_t features_;
};

struct ClassSums {
  Label label;
  double weight = 0.0;
  // Those of positive weight, which bound the scatter's rank.
  std::uint64_t rows = 0;
  // The mean is mean + mean_tail. With one double, a stream far from zero would lose its updates.
  std::vector<double> mean = {};
  std::vector<double> mean_tail = {};
  // Empty if the covariance is shared.
  Aligned<double> scatter = {};
};

struct Sums {
  Structure structure;
  // 0 until it is known.
  std::size_t features = 0;
  std::vector<std::string> feature_names = {};
  // Sorted by label.
  std::vector<ClassSums> classes = {};
  // Empty unless the covariance is shared and there are rows.
  Aligned<double> shared_scatter = {};
  // Whether any row was float32, whose rounding can hide an exact dependence.
  bool saw_float32 = false;

  ScatterLayout layout() const { return {structure.type, features}; }
  std::vector<Label> labels() const;
};

// Moves the weight and mean of `into` to those of both groups, and writes the `link`: the row
// whose outer product is what the joint scatter has beyond the two groups' own.
void join_means(ClassSums& into, double weight, const double* mean, const double* mean_tail,
                double* link);

// Throws if a feature's squares have overflowed.
void check_scatter(const Sums& sums, const Aligned<double>& scatter);

// Null if there is none.
ClassSums* find_class(Sums& sums, const Label& label);

// Changes nothing if it throws. The result is built in the storage of `from`.
void absorb(Sums& into, Sums from);

// Of the chosen classes, or if that is empty, of all.
void decay(Sums& sums, double factor, const std::vector<bool>& chosen);
void drop(Sums& sums, std::size_t k);

}  // namespace fastbayes::detail
