#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fastbayes/execution.hpp"
#include "fastbayes/export.hpp"
#include "fastbayes/label.hpp"
#include "fastbayes/model.hpp"
#include "fastbayes/structure.hpp"
#include "fastbayes/view.hpp"

namespace fastbayes {
namespace detail {
struct MomentsState;
}

/// (1 - g) S + g m D, where D is the diagonal of pooled variances and m the mean of diag(S) / D.
class Shrinkage {
 public:
  /// None, unless a covariance is singular or, if full, rests on fewer than 2d rows. That one
  /// then gets automatic(), with a warning.
  Shrinkage() = default;
  /// g in [0, 1]. With 0, a singular covariance throws SingularCovarianceError.
  Shrinkage(double amount) : amount_(amount) {}
  /// g is chosen for each class by oracle approximating shrinkage.
  static Shrinkage automatic() {
    Shrinkage chosen;
    chosen.automatic_ = true;
    return chosen;
  }

  std::optional<double> amount() const noexcept { return amount_; }
  bool is_automatic() const noexcept { return automatic_; }

 private:
  std::optional<double> amount_;
  bool automatic_ = false;
};

/// D, toward which a covariance is shrunk.
enum class ShrinkageTarget : unsigned char {
  diagonal,  ///< The pooled variances, so that units do not matter.
  identity   ///< For features that share a unit.
};

struct EstimateOptions {
  /// p in [0, 1]: each class gets (1 - p) S + p S_pooled.
  double pooling = 0.0;
  Shrinkage shrinkage = {};
  /// Divide by n_k - 1 (n - K if shared) in place of n_k (n).
  bool unbiased = false;
  /// In the order of the sorted classes; empty for the class shares.
  std::vector<double> priors = {};
  ShrinkageTarget shrinkage_target = ShrinkageTarget::diagonal;
};

/// Each class's weight, mean and centred sums of products: all that estimation needs, in memory
/// that does not grow with the rows seen. Threads may share one. A call that throws changes
/// nothing.
class FASTBAYES_API Moments {
 public:
  /// Throws std::invalid_argument if a feature's name is repeated.
  explicit Moments(Structure structure = {}, std::vector<std::string> feature_names = {});
  Moments(const Moments& other);
  Moments& operator=(const Moments& other);
  ~Moments();

  /// Adds rows. Weights are frequencies: 2 is the row twice, 0 no row. Empty weights are all 1.
  /// Throws NonFiniteError for NaN or infinity in a row with weight, LabelTypeError for labels of
  /// another kind than before, and std::invalid_argument for wrong sizes or invalid weights.
  void update(MatrixView rows, const LabelColumn& labels, Span<const double> weights = {},
              const Execution& execution = {});
  /// Adds one row.
  /// Throws as the other update does.
  void update(MatrixView row, const Label& label, double weight = 1.0);
  /// Adds the rows that `other` has seen. Named features are matched by name.
  /// Throws std::invalid_argument if the structures or features differ, and LabelTypeError if the
  /// kinds of label do.
  void merge(const Moments& other);
  /// Multiplies the weight of every row seen so far by a factor in (0, 1].
  /// Throws std::invalid_argument for any other factor.
  void decay(double factor);
  /// The same for some classes alone.
  /// Throws std::invalid_argument too if a label is not a class.
  void decay_classes(double factor, const std::vector<Label>& classes);
  /// Forgets a class. A shared covariance cannot be taken apart by class, so this and
  /// decay_classes leave it as it is, with the weight that remains.
  /// Throws std::invalid_argument if the label is not a class.
  void drop(const Label& label);

  /// The model of the rows seen so far.
  /// Throws SingularCovarianceError if shrinkage is 0 and a covariance is singular, and
  /// std::invalid_argument if there are no rows or an option is invalid.
  Model estimate(const EstimateOptions& options = {}, const Execution& execution = {}) const;

  Structure structure() const;
  /// 0 until rows or names tell.
  std::size_t n_features() const;
  std::vector<std::string> feature_names() const;
  /// Sorted.
  std::vector<Label> classes() const;
  std::vector<double> weights() const;
  /// K x d, row-major.
  std::vector<double> means() const;

 private:
  friend struct detail::Access;
  std::unique_ptr<detail::MomentsState> state_;
};

/// One update and one estimate. Use Moments for weights and feature names.
/// Throws what those two do.
FASTBAYES_API Model fit(MatrixView rows, const LabelColumn& labels, Structure structure = {},
                        const EstimateOptions& options = {}, const Execution& execution = {});

}  // namespace fastbayes
