// Declares the Model: Gaussian classes with their priors, and all that it can tell about a row.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fastbayes/encoding.hpp"
#include "fastbayes/execution.hpp"
#include "fastbayes/export.hpp"
#include "fastbayes/label.hpp"
#include "fastbayes/row_inputs.hpp"
#include "fastbayes/structure.hpp"
#include "fastbayes/view.hpp"

namespace fastbayes {
namespace detail {
struct ModelState;
}

/// Describes K Gaussian classes over d features, for a model whose parameters are known.
struct ModelParameters {
  Structure structure = {};
  std::size_t n_features = 0;
  /// The means are K x d, row-major.
  std::vector<double> means = {};
  /// A covariance is d x d numbers (full), d variances (diag) or one variance (spherical). There is
  /// one for each class, or just one if it is shared.
  std::vector<double> covariances = {};
  /// Give K priors that sum to 1, or none for equal priors.
  std::vector<double> priors = {};
  /// Give K labels, or none to number the classes from 0.
  std::vector<Label> classes = {};
  /// Give a name for each feature, or none.
  std::vector<std::string> feature_names = {};
  /// Rows still carry these features, but they have no effect on any score.
  std::vector<std::size_t> ignored_features = {};
};

/// Names a new class, and the old ones that it is made of.
struct ClassGroup {
  Label label;
  std::vector<Label> members;
};

/// Holds classes and their priors. A class is one Gaussian, or a mixture of several that are called
/// its components. A row's distance from a mixture is that from the nearest component.
///
/// A Model is immutable, cheap to copy and safe to share between threads. The references that it
/// returns stay valid until it is destroyed or assigned to.
///
/// A model from fit_table has an encoding. Its d features, means and covariances are those of the
/// raw columns, while its densities, distances and p-values are those of the encoded features.
///
/// A query reads n rows and fills the caller's output, row-major and with the classes in the order
/// of classes(). Ties go to the lowest index. Every query throws
/// - std::invalid_argument if the rows do not have d columns, or an output has the wrong size or
///   a type too narrow for its indices;
/// - NonFiniteError if a row holds infinity, or NaN unless the model takes_gaps();
/// - RowInputError if a row's own priors or costs are invalid, or if it holds a number that is the
///   place of no text level.
/// The output's contents are then unspecified.
///
/// A query on one row takes no lock and starts no thread. It allocates nothing either, unless it
/// says so below or needs over 256 KiB. That much serves about 8,000 features with few classes, or
/// 3,000 Gaussians with few features. docs/embedding.md has the formula.
class FASTBAYES_API Model {
 public:
  /// Throws SingularCovarianceError if a covariance is not positive definite, LabelTypeError for
  /// mixed labels, and std::invalid_argument for wrong sizes, repeated names or invalid priors.
  explicit Model(ModelParameters parameters, const Execution& execution = {});
  // These are declared so that a move copies, and no Model is ever empty.
  Model(const Model&) = default;
  Model& operator=(const Model&) = default;
  ~Model() = default;

  Structure structure() const noexcept;
  std::size_t n_features() const noexcept;
  /// Counts the numbers that are read to decide a row, with those of an encoding. The work for a
  /// row, and the size of an export, are in proportion to it.
  std::size_t n_parameters() const;
  const std::vector<Label>& classes() const noexcept;
  const std::vector<double>& priors() const noexcept;
  /// These two are laid out as in ModelParameters. For a mixture or a refined model they are each
  /// class's own mean and covariance, and not those of the Gaussians that score rows.
  const std::vector<double>& means() const noexcept;
  const std::vector<double>& covariances() const noexcept;
  const std::vector<std::string>& feature_names() const noexcept;
  const std::vector<std::size_t>& ignored_features() const noexcept;
  /// Returns each class's sum of weights, or an empty list if the parameters were given.
  const std::vector<double>& counts() const noexcept;
  /// Returns the shrinkage that each class got, or an empty list if the parameters were given.
  const std::vector<double>& shrinkage() const noexcept;
  /// These say what estimation did about singular data. They are saved with the model.
  const std::vector<std::string>& warnings() const noexcept;

  std::optional<Encoding> encoding() const noexcept;
  /// Tells whether NaN in a row is a gap, which is a missing value, or else an error. It is a gap
  /// if the model's table had any gap, or any category that is not boolean.
  bool takes_gaps() const noexcept;
  /// Returns the levels of a category, or an empty list for any other feature. A row holds a text
  /// level as its place here, or -1 if it is unseen, and any other level as itself. An unseen level
  /// counts as no evidence.
  /// Throws std::invalid_argument if there is no such feature.
  const std::vector<Label>& levels(std::size_t feature) const;
  /// Returns what a row holds for this text: its place in levels(), -1 if it is unseen, or NaN if
  /// it is empty and so a gap. It allocates nothing.
  /// Throws std::invalid_argument unless the feature's levels are text.
  double level_number(std::size_t feature, std::string_view text) const;
  /// Returns the model over the encoded features, which is this one if it has no encoding.
  Model encoded() const;
  /// Writes the n x encoded().n_features() rows that encoded() takes. It allocates if there is no
  /// encoding.
  /// Throws as a query does.
  void encode(MatrixView rows, RealOutput out, const Execution& execution = {}) const;

  /// Returns a model in which each component is a class. A component's prior is its class's prior
  /// times its share of that class.
  Model components() const;
  /// Returns the index in classes() of each component's class.
  std::vector<std::size_t> component_classes() const;
  /// Returns the mixture whose components are this model's classes, weighted by their priors.
  /// Throws std::invalid_argument unless each class is in exactly one group, and the model has no
  /// calibration.
  Model grouped(const std::vector<ClassGroup>& groups) const;

  /// P(k | x) is in proportion to priors[k] exp(biases[k]) p(x | k)^(1 / temperature). That changes
  /// posteriors, discriminants and decisions, and no density, distance or p-value.
  double temperature() const noexcept;
  const std::vector<double>& biases() const noexcept;
  /// Returns this model with a calibration that replaces any earlier one, and any biases that
  /// refinement gave. If `biases` is empty, each is 0.
  /// Throws std::invalid_argument unless the temperature is from 1e-12 to 1e12, and there is a
  /// finite bias for each class.
  Model with_calibration(double temperature, std::vector<double> biases = {}) const;
  /// Returns this model with the calibration that fits these held-out rows, under their own class
  /// shares. If `weights` is empty, each is 1. It takes memory for n x K numbers.
  /// Throws as a query does, and std::invalid_argument for an unknown label or invalid weights.
  Model calibrated(MatrixView rows, const LabelColumn& labels, Span<const double> weights = {},
                   const Execution& execution = {}) const;

  /// Returns a model of the same size, whose Gaussians have been moved to lower the log-loss of
  /// these rows, under their own class shares and this model's temperature. `strength`, from 1e-6
  /// to 1e15, is that of the penalty on the move, so a smaller one moves them further. The biases
  /// change too. Densities, distances and p-values are then those of Gaussians that fit the borders
  /// between the classes, and not their shapes. Under an encoding it takes memory for the encoded
  /// rows.
  /// Throws as calibrated() does, and if a class has no rows or the strength is out of range.
  Model refined(MatrixView rows, const LabelColumn& labels, double strength,
                Span<const double> weights = {}, const Execution& execution = {}) const;
  /// Returns the strength, if the model was refined.
  std::optional<double> refinement() const noexcept;

  /// Returns this model with other priors, which are equal if the list is empty. The two models
  /// share their densities, so nothing is factored again.
  /// Throws std::invalid_argument unless there are K, none negative, that sum to 1.
  Model with_priors(std::vector<double> priors) const;
  /// Returns a model with other K x d means, which count as known parameters. The shared covariance
  /// is not factored again. Without classes there must be a mean for each of this model's, and its
  /// priors stay unless some are given; with classes, empty priors are equal. Biases follow their
  /// labels.
  /// Throws std::invalid_argument if the covariance is not shared, the model is a mixture, is
  /// refined or has an encoding, or the sizes disagree.
  Model with_means(std::vector<double> means, std::vector<Label> classes = {},
                   std::vector<double> priors = {}) const;
  /// Returns the model of these features alone, in this order.
  /// Throws std::invalid_argument if there is none, or one is repeated or out of range.
  Model marginal(const std::vector<std::size_t>& features, const Execution& execution = {}) const;

  /// Returns the index in classes() of one row's most probable class.
  /// Throws std::invalid_argument too for any other number of rows.
  std::size_t predict_index(MatrixView row) const;
  /// Writes that index for each of n rows.
  void predict_index(MatrixView rows, IndexOutput out, const Execution& execution = {}) const;
  /// Writes the n x K posteriors P(class | x).
  void predict_proba(MatrixView rows, RealOutput out, const Execution& execution = {}) const;
  /// Writes the n x K values of ln P(class | x).
  void predict_log_proba(MatrixView rows, RealOutput out, const Execution& execution = {}) const;
  /// These do what the three above do, with each row's own priors.
  void predict_index_given(MatrixView rows, const RowInputs& inputs, IndexOutput out,
                           const Execution& execution = {}) const;
  void predict_proba_given(MatrixView rows, const RowInputs& inputs, RealOutput out,
                           const Execution& execution = {}) const;
  void predict_log_proba_given(MatrixView rows, const RowInputs& inputs, RealOutput out,
                               const Execution& execution = {}) const;
  /// Writes the n x count most probable classes, best first, and their posteriors. They are ranked
  /// by score, so the order holds where posteriors underflow.
  /// Throws std::invalid_argument too if count is 0 or above K.
  void top(MatrixView rows, std::size_t count, IndexOutput indices, RealOutput posteriors,
           const RowInputs& inputs = {}, const Execution& execution = {}) const;
  /// Writes the n x K values of ln p(x | class).
  void log_density(MatrixView rows, RealOutput out, const Execution& execution = {}) const;
  /// Writes the n x K values of ln p(x | class) + ln P(class), with any calibration applied.
  void discriminants(MatrixView rows, RealOutput out, const Execution& execution = {}) const;
  /// Writes the n values of ln p(x), where p(x) = sum_k P(k) p(x | k).
  void log_evidence(MatrixView rows, RealOutput out, const Execution& execution = {}) const;
  /// Writes the n x K values of (x - m)' S^-1 (x - m), for each class's mean m and covariance S.
  void squared_mahalanobis(MatrixView rows, RealOutput out, const Execution& execution = {}) const;
  /// Writes the n x K square roots of those.
  void mahalanobis(MatrixView rows, RealOutput out, const Execution& execution = {}) const;
  /// Writes, for each of n rows, the class at the least Mahalanobis distance and that distance.
  void nearest(MatrixView rows, IndexOutput index, RealOutput distance,
               const Execution& execution = {}) const;
  /// Writes the n values of ln p(x | first) - ln p(x | second).
  /// Throws std::invalid_argument too if a label is not a class.
  void log_likelihood_ratio(MatrixView rows, const Label& first, const Label& second,
                            RealOutput out, const Execution& execution = {}) const;
  /// Writes n x d numbers, each feature's share of ln P(first | x) - ln P(second | x). A row's
  /// shares add up to that, less its value at the prior-weighted mean row. For single Gaussians
  /// they are the Shapley values against that row. It allocates, even for one row.
  /// Throws std::invalid_argument too if a label is not a class, or a row's shares overflow.
  void explain(MatrixView rows, const Label& first, const Label& second, RealOutput out,
               const Execution& execution = {}) const;
  /// Writes the n x K probabilities that a new row of the class lies further from its mean than x.
  /// With shrinkage or pooling the first call finds the distributions, so it allocates.
  void p_values(MatrixView rows, RealOutput out, const Execution& execution = {}) const;
  /// Says why p_values() may be off by more than a factor of three, or returns empty text.
  std::string p_value_warning() const;
  /// Writes n x n_components coordinates on Fisher's axes, of which there are min(K - 1, features
  /// in use). The first call finds the axes, so it allocates.
  /// Throws std::invalid_argument too if there are not that many.
  void transform(MatrixView rows, std::size_t n_components, RealOutput out,
                 const Execution& execution = {}) const;

 private:
  friend struct detail::Access;
  explicit Model(std::shared_ptr<const detail::ModelState> state);
  std::shared_ptr<const detail::ModelState> state_;
};

}  // namespace fastbayes
