// Defines the sums that a fit keeps (weights, means and centred sums of products), and how two sets
// of them combine.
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

// A scatter holds the sums of (x_i - m_i)(x_j - m_j). For full covariances they lie in a staircase
// (kernels/table.hpp), and for the others in a padded row that has the diagonal alone.
class ScatterLayout {
 public:
  ScatterLayout(CovarianceType type, std::size_t features)
      : full_(type == CovarianceType::full), features_(features) {}

  bool full() const { return full_; }
  std::size_t size() const { return full_ ? row_start(padded()) : padded(); }
  // Returns where row i of a full scatter starts. Its entries up to the diagonal are consecutive.
  static std::size_t row_start(std::size_t i) {
    const std::size_t step = i / step_rows;
    return (step + 1) * step_rows * (step * step_rows / 2 + i % step_rows);
  }
  std::size_t diagonal(std::size_t j) const { return full_ ? row_start(j) + j : j; }

  // Returns the stride of a Block's rows. It avoids multiples of 512 bytes, which would put a
  // column in just a few sets of the cache.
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
  // This counts the rows of positive weight, which bound the scatter's rank.
  std::uint64_t rows = 0;
  // The mean is mean + mean_tail. With one double, a stream far from zero would lose its updates.
  std::vector<double> mean = {};
  std::vector<double> mean_tail = {};
  // The scatter is empty if the covariance is shared.
  Aligned<double> scatter = {};
};

struct Sums {
  Structure structure;
  // The number of features is 0 until it is known.
  std::size_t features = 0;
  std::vector<std::string> feature_names = {};
  // The classes are sorted by label.
  std::vector<ClassSums> classes = {};
  // This is empty unless the covariance is shared and there are rows.
  Aligned<double> shared_scatter = {};
  // This tells whether any row was float32, whose rounding can hide an exact dependence.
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

// Returns null if no class has this label.
ClassSums* find_class(Sums& sums, const Label& label);

// Adds `from` to `into`, and changes nothing if it throws. The result is built in the storage of
// `from`.
void absorb(Sums& into, Sums from);

// Multiplies the weights and scatters of the chosen classes by the factor, or those of all classes
// if `chosen` is empty.
void decay(Sums& sums, double factor, const std::vector<bool>& chosen);
// Removes class k. A shared scatter shrinks by that class's share of the weight.
void drop(Sums& sums, std::size_t k);

}  // namespace fastbayes::detail
