// Estimates a Model from labelled rows, which may come all at once or as a stream.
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

/// Shrinkage by g replaces a covariance S with (1 - g) S + g m D. D is the diagonal matrix that
/// ShrinkageTarget names, and m is the mean of diag(S) / diag(D), which keeps the size of S.
class Shrinkage {
 public:
  /// By default, only a covariance that needs it is shrunk, as by automatic() and with a warning.
  /// One needs it if it is singular, or is full and rests on fewer than 2d rows.
  Shrinkage() = default;
  /// The amount is g, from 0 to 1. With 0, a singular covariance throws SingularCovarianceError.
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

/// Names the matrix D toward which a covariance is shrunk.
enum class ShrinkageTarget : unsigned char {
  diagonal,  ///< D holds the pooled variances, so the features' units do not matter.
  identity   ///< D is the identity, which suits features that share a unit.
};

struct EstimateOptions {
  /// With a pooling p from 0 to 1, a class's covariance S becomes (1 - p) S + p S_pooled.
  double pooling = 0.0;
  Shrinkage shrinkage = {};
  /// An unbiased covariance divides by n_k - 1 in place of n_k, which is the class's sum of
  /// weights. A shared one divides by the sum of all weights less K, in place of that sum.
  bool unbiased = false;
  /// Give priors in the order of the sorted classes, or none for the classes' shares of the weight.
  std::vector<double> priors = {};
  ShrinkageTarget shrinkage_target = ShrinkageTarget::diagonal;
};

/// Holds each class's weight, mean and centred sums of products. That is all that estimation needs,
/// and it does not grow with the rows seen. Threads may share one. A call that throws changes
/// nothing.
class FASTBAYES_API Moments {
 public:
  /// Throws std::invalid_argument if a feature's name is repeated.
  explicit Moments(Structure structure = {}, std::vector<std::string> feature_names = {});
  Moments(const Moments& other);
  Moments& operator=(const Moments& other);
  ~Moments();

  /// Adds rows. A weight is a frequency: 2 counts the row twice, and 0 leaves it out. If `weights`
  /// is empty, each is 1.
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
  /// Does the same for the rows of these classes alone.
  /// Throws std::invalid_argument too if a label is not a class.
  void decay_classes(double factor, const std::vector<Label>& classes);
  /// Forgets a class. A shared covariance cannot be taken apart by class, so this and decay_classes
  /// leave it as it is, with the weight that remains.
  /// Throws std::invalid_argument if the label is not a class.
  void drop(const Label& label);

  /// Returns the model of the rows seen so far.
  /// Throws SingularCovarianceError if shrinkage is 0 and a covariance is singular, and
  /// std::invalid_argument if there are no rows or an option is invalid.
  Model estimate(const EstimateOptions& options = {}, const Execution& execution = {}) const;

  Structure structure() const;
  /// Returns 0 until rows or feature names have fixed the number.
  std::size_t n_features() const;
  std::vector<std::string> feature_names() const;
  /// Returns the classes seen so far, sorted. The weights and means below are in that order.
  std::vector<Label> classes() const;
  std::vector<double> weights() const;
  /// Returns the K x d means, row-major.
  std::vector<double> means() const;

 private:
  friend struct detail::Access;
  std::unique_ptr<detail::MomentsState> state_;
};

/// Estimates a model from these rows alone. Use Moments for weights and feature names.
/// Throws what Moments::update and Moments::estimate do.
FASTBAYES_API Model fit(MatrixView rows, const LabelColumn& labels, Structure structure = {},
                        const EstimateOptions& options = {}, const Execution& execution = {});

}  // namespace fastbayes
