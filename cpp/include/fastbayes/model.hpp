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

/// K Gaussian classes over d features. Matrices are row-major.
struct ModelParameters {
  Structure structure = {};
  std::size_t n_features = 0;
  /// K x d.
  std::vector<double> means = {};
  /// d x d (full), d (diag) or 1 (spherical) numbers for each class, or once if shared.
  std::vector<double> covariances = {};
  /// Empty for equal priors.
  std::vector<double> priors = {};
  /// Empty for 0 to K - 1.
  std::vector<Label> classes = {};
  /// Empty, or one for each feature.
  std::vector<std::string> feature_names = {};
  /// Columns that rows still carry but that have no effect on any score.
  std::vector<std::size_t> ignored_features = {};
};

/// A new class, and the old ones that it is made of.
struct ClassGroup {
  Label label;
  std::vector<Label> members;
};

/// Classes and their priors. A class is one Gaussian or a mixture of several, its components; its
/// distance is then that of the nearest. Immutable, cheap to copy and safe to share between
/// threads.
///
/// A model from fit_table has an encoding. Its d features, means and covariances are those of the
/// raw columns, while its densities, distances and p-values are those of the encoded features.
///
/// Queries take n rows and fill the caller's output. Ties go to the lowest index. Every query
/// throws
/// - std::invalid_argument if the rows do not have d columns, or an output has the wrong size or
///   a type too narrow for its indices;
/// - NonFiniteError if a row holds infinity, or NaN unless the model takes_gaps();
/// - RowInputError if a row's own priors or costs are invalid, or if it holds a number that is the
///   place of no text level.
/// The output's contents are then unspecified.
///
/// A query on one row allocates nothing, takes no lock and starts no thread.
class FASTBAYES_API Model {
 public:
  /// Throws SingularCovarianceError if a covariance is not positive definite, LabelTypeError for
  /// mixed labels, and std::invalid_argument for wrong sizes, repeated names or invalid priors.
  explicit Model(ModelParameters parameters, const Execution& execution = {});
  // Declared so that a move copies: no Model is ever empty.
  Model(const Model&) = default;
  Model& operator=(const Model&) = default;
  ~Model() = default;

  Structure structure() const noexcept;
  std::size_t n_features() const noexcept;
  /// How many numbers are read to decide a row, with those of an encoding. The work for a row, and
  /// the size of an export, are in proportion to it.
  std::size_t n_parameters() const;
  const std::vector<Label>& classes() const noexcept;
  const std::vector<double>& priors() const noexcept;
  /// For a mixture or a refined model, these two are the classes' own moments.
  const std::vector<double>& means() const noexcept;
  const std::vector<double>& covariances() const noexcept;
  const std::vector<std::string>& feature_names() const noexcept;
  const std::vector<std::size_t>& ignored_features() const noexcept;
  /// Each class's sum of weights; empty for known parameters.
  const std::vector<double>& counts() const noexcept;
  /// The shrinkage applied to each class; empty for known parameters.
  const std::vector<double>& shrinkage() const noexcept;
  /// What estimation did about singular data, in words. They are saved with the model.
  const std::vector<std::string>& warnings() const noexcept;

  std::optional<Encoding> encoding() const noexcept;
  /// Whether NaN in a row is a gap. It is if the model's table had any gap, or any category that is
  /// not boolean.
  bool takes_gaps() const noexcept;
  /// Empty unless the feature is a category. A row holds a text level as its place here, or -1 if
  /// it is unseen, and any other level as itself. An unseen level counts as no evidence.
  /// Throws std::invalid_argument if there is no such feature.
  const std::vector<Label>& levels(std::size_t feature) const;
  /// What a row holds for this text: its place in levels(), -1 if it is unseen, or NaN if it is
  /// empty and so a gap. It allocates nothing.
  /// Throws std::invalid_argument unless the feature's levels are text.
  double level_number(std::size_t feature, std::string_view text) const;
  /// The model over the encoded features, which is this one if it has no encoding.
  Model encoded() const;
  /// n x encoded().n_features(): the rows for that model. It allocates if there is no encoding.
  /// Throws as a query does.
  void encode(MatrixView rows, RealOutput out, const Execution& execution = {}) const;

  /// The plain model of all M Gaussians. Its priors are each class's times the component's share.
  Model components() const;
  /// M indices into classes().
  std::vector<std::size_t> component_classes() const;
  /// The mixture whose components are this model's classes, weighted by their priors.
  /// Throws std::invalid_argument unless each class is in exactly one group, and the model has no
  /// calibration.
  Model grouped(const std::vector<ClassGroup>& groups) const;

  /// P(k | x) is in proportion to priors[k] exp(biases[k]) p(x | k)^(1 / temperature). That
  /// changes posteriors, discriminants and decisions, and no density, distance or p-value.
  double temperature() const noexcept;
  const std::vector<double>& biases() const noexcept;
  /// In place of any earlier calibration, and of the biases that refinement gave. Empty biases are
  /// zeros. Throws std::invalid_argument unless the temperature is from 1e-12 to 1e12, and there is
  /// a finite bias for each class.
  Model with_calibration(double temperature, std::vector<double> biases = {}) const;
  /// With the calibration that fits these held-out rows, under their own class shares. Empty
  /// weights are all 1. It takes memory for n x K numbers.
  /// Throws as a query does, and std::invalid_argument for an unknown label or invalid weights.
  Model calibrated(MatrixView rows, const LabelColumn& labels, Span<const double> weights = {},
                   const Execution& execution = {}) const;

  /// A model of the same size, whose Gaussians have been moved to lower the log-loss of these rows,
  /// under their own class shares and this model's temperature. `strength`, from 1e-6 to 1e15, is
  /// that of the penalty on the move, so a smaller one moves them further. The biases change too.
  /// Densities, distances and p-values are then those of Gaussians that fit the borders between the
  /// classes, and not their shapes. Under an encoding it takes memory for the encoded rows.
  /// Throws as calibrated() does, and if a class has no rows or the strength is out of range.
  Model refined(MatrixView rows, const LabelColumn& labels, double strength,
                Span<const double> weights = {}, const Execution& execution = {}) const;
  /// The strength, if the model was refined.
  std::optional<double> refinement() const noexcept;

  /// The same densities, which are not factored again. Empty priors are equal priors.
  /// Throws std::invalid_argument unless there are K, none negative, that sum to 1.
  Model with_priors(std::vector<double> priors) const;
  /// Other means under the same shared covariance, which is not factored again. They count as known
  /// parameters. Without classes there must be a mean for each of this model's, and its priors stay
  /// unless some are given; with classes, empty priors are equal. Biases follow their labels.
  /// Throws std::invalid_argument if the covariance is not shared, the model is a mixture, is
  /// refined or has an encoding, or the sizes disagree.
  Model with_means(std::vector<double> means, std::vector<Label> classes = {},
                   std::vector<double> priors = {}) const;
  /// The model of these features alone, in this order.
  /// Throws std::invalid_argument if there is none, or one is repeated or out of range.
  Model marginal(const std::vector<std::size_t>& features, const Execution& execution = {}) const;

  /// The index in classes() of the most probable class of one row. Any other number of rows throws
  /// std::invalid_argument.
  std::size_t predict_index(MatrixView row) const;
  /// n indices.
  void predict_index(MatrixView rows, IndexOutput out, const Execution& execution = {}) const;
  /// n x K: P(class | x).
  void predict_proba(MatrixView rows, RealOutput out, const Execution& execution = {}) const;
  /// n x K: ln P(class | x).
  void predict_log_proba(MatrixView rows, RealOutput out, const Execution& execution = {}) const;
  /// Those three, with each row's own priors.
  void predict_index_given(MatrixView rows, const RowInputs& inputs, IndexOutput out,
                           const Execution& execution = {}) const;
  void predict_proba_given(MatrixView rows, const RowInputs& inputs, RealOutput out,
                           const Execution& execution = {}) const;
  void predict_log_proba_given(MatrixView rows, const RowInputs& inputs, RealOutput out,
                               const Execution& execution = {}) const;
  /// n x count each: the most probable classes, best first, and their posteriors. They are ranked
  /// by score, so the order holds where posteriors underflow.
  /// Throws std::invalid_argument too if count is 0 or above K.
  void top(MatrixView rows, std::size_t count, IndexOutput indices, RealOutput posteriors,
           const RowInputs& inputs = {}, const Execution& execution = {}) const;
  /// n x K: ln p(x | class).
  void log_density(MatrixView rows, RealOutput out, const Execution& execution = {}) const;
  /// n x K: ln p(x | class) + ln P(class), with any calibration.
  void discriminants(MatrixView rows, RealOutput out, const Execution& execution = {}) const;
  /// n: ln p(x).
  void log_evidence(MatrixView rows, RealOutput out, const Execution& execution = {}) const;
  /// n x K: (x - m)' S^-1 (x - m).
  void squared_mahalanobis(MatrixView rows, RealOutput out, const Execution& execution = {}) const;
  /// n x K: the square root of that.
  void mahalanobis(MatrixView rows, RealOutput out, const Execution& execution = {}) const;
  /// n each: the class at the least Mahalanobis distance, and that distance.
  void nearest(MatrixView rows, IndexOutput index, RealOutput distance,
               const Execution& execution = {}) const;
  /// n: ln p(x | first) - ln p(x | second).
  /// Throws std::invalid_argument too if a label is not a class.
  void log_likelihood_ratio(MatrixView rows, const Label& first, const Label& second,
                            RealOutput out, const Execution& execution = {}) const;
  /// n x n_features(): each feature's share of ln P(first | x) - ln P(second | x). A row's shares
  /// add up to that, less its value at the prior-weighted mean row. For single Gaussians they are
  /// the Shapley values against that row. It allocates, even for one row.
  /// Throws std::invalid_argument too if a label is not a class, or a row's shares overflow.
  void explain(MatrixView rows, const Label& first, const Label& second, RealOutput out,
               const Execution& execution = {}) const;
  /// n x K: the probability that a new row of the class lies further from its mean than x.
  /// With shrinkage or pooling the first call finds the distributions, so it allocates.
  void p_values(MatrixView rows, RealOutput out, const Execution& execution = {}) const;
  /// Empty, or in words, why p_values() may be off by more than a factor of three.
  std::string p_value_warning() const;
  /// n x n_components: coordinates on Fisher's axes, of which there are min(K - 1, features in
  /// use). The first call finds the axes, so it allocates.
  /// Throws std::invalid_argument too if there are not that many.
  void transform(MatrixView rows, std::size_t n_components, RealOutput out,
                 const Execution& execution = {}) const;

 private:
  friend struct detail::Access;
  explicit Model(std::shared_ptr<const detail::ModelState> state);
  std::shared_ptr<const detail::ModelState> state_;
};

}  // namespace fastbayes
