// A fitted covariance is a W + T: a multiple a of the class's own scatter W, and a rest T from the
// other classes and the shrinkage target. The more closely the covariance follows W, the further
// out a new row lies than the fitted ones. The eigenvalues of T against the covariance tell how
// closely. The sums are gone by now, so W and T are recovered from the covariances and their
// provenance.
#include "model/fitted_laws.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/checks.hpp"
#include "support/linalg.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// The law of a regularised covariance is doubtful if the pooled variances have fewer degrees of
// freedom than this.
constexpr double least_trusted_pooled_freedom = 12.0;

// The squared distance from the true mean is `scale` times F(numerator, denominator).
struct Shape {
  double numerator;
  double denominator;
  double scale;
  bool doubtful;
};

class LawFinder {
 public:
  LawFinder(const ModelParameters& parameters, const Provenance& provenance,
            const Whitening& whitening)
      : parameters_(parameters),
        provenance_(provenance),
        whitening_(whitening),
        type_(parameters.structure.type),
        d_(parameters.n_features),
        size_(covariance_size(type_, d_)),
        used_(features_in_use(d_, parameters.ignored_features)),
        dimensions_(static_cast<double>(used_.size())),
        shared_(parameters.structure.shared || provenance.pooling == 1.0),
        pooling_(shared_ ? 0.0 : provenance.pooling),
        total_(std::accumulate(provenance.counts.begin(), provenance.counts.end(), 0.0)),
        pooled_freedom_(total_ - static_cast<double>(provenance.counts.size())) {
    if (has_plain_laws(parameters, provenance)) return;
    find_target();
    if (pooling_ > 0.0) find_pooled();
  }

  DistanceLaws run() const {
    DistanceLaws laws;
    Shape shape{};
    for (size_t k = 0; k < provenance_.counts.size(); ++k) {
      if (k == 0 || !shared_) shape = shape_of(k);
      // The error of the estimated mean adds 1 / n to the variance of x - m.
      const double mean_error = 1.0 + 1.0 / provenance_.counts[k];
      laws.of_component.push_back(
          DistanceLaw::scaled_f(shape.numerator, shape.denominator, mean_error * shape.scale));
      if (shape.doubtful) laws.doubtful.push_back(k);
    }
    return laws;
  }

 private:
  // Returns the degrees of freedom of class k's scatter.
  double freedom(size_t k) const {
    return provenance_.prior_rows + (shared_ ? pooled_freedom_ : provenance_.counts[k] - 1.0);
  }
  double pooled_divisor() const { return provenance_.unbiased ? pooled_freedom_ : total_; }
  // Returns what the fit divided class k's scatter by.
  double divisor(size_t k) const {
    return provenance_.prior_rows +
           (shared_ ? pooled_divisor()
                    : provenance_.counts[k] - (provenance_.unbiased ? 1.0 : 0.0));
  }
  // Returns the weight of class k's own covariance in the pooled one.
  double share(size_t k) const { return divisor(k) / pooled_divisor(); }
  // Shrinking a spherical covariance, or a shared diagonal one, leaves it as it is.
  double shrinkage(size_t k) const {
    const bool is_target =
        type_ == CovarianceType::spherical ||
        (shared_ && type_ == CovarianceType::diag && !provenance_.identity_target);
    return is_target ? 0.0 : provenance_.shrinkage[k];
  }
  const double* covariance(size_t k) const { return &parameters_.covariances[k * size_]; }
  size_t diagonal(size_t j) const { return j * diagonal_step(type_, d_); }

  // Recovers the shrinkage target up to a factor. It is the pooled variances, or all ones.
  void find_target() {
    target_.assign(d_, provenance_.identity_target ? 1.0 : 0.0);
    if (provenance_.identity_target) return;
    const size_t covariances = shared_ ? 1 : provenance_.counts.size();
    for (size_t k = 0; k < covariances; ++k) {
      const double weight = share(k) / std::max(1.0 - shrinkage(k), 1e-12);
      for (const size_t j : used_) target_[j] += weight * covariance(k)[diagonal(j)];
    }
  }

  // Returns what shrinkage added to class k's covariance, in the covariance's layout.
  std::vector<double> ridge(size_t k) const {
    std::vector<double> added(size_, 0.0);
    double mean = 0.0;
    for (const size_t j : used_) mean += covariance(k)[diagonal(j)] / target_[j] / dimensions_;
    for (const size_t j : used_) {
      added[diagonal(j)] = std::min(shrinkage(k) * mean * target_[j], covariance(k)[diagonal(j)]);
    }
    return added;
  }

  // Returns class k's covariance before shrinkage, unless total shrinkage has erased that.
  std::vector<double> unshrunk(size_t k) const {
    std::vector<double> blend(covariance(k), covariance(k) + size_);
    if (shrinkage(k) > total_shrinkage) return blend;
    const std::vector<double> added = ridge(k);
    for (size_t at = 0; at < size_; ++at)
      blend[at] = (blend[at] - added[at]) / (1.0 - shrinkage(k));
    return blend;
  }

  // Recovers the pooled covariance. Pooling leaves the weighted mean of the covariances as it was.
  void find_pooled() {
    pooled_.assign(size_, 0.0);
    for (size_t k = 0; k < provenance_.counts.size(); ++k) {
      const std::vector<double> blend = unshrunk(k);
      for (size_t at = 0; at < size_; ++at) pooled_[at] += share(k) * blend[at];
    }
  }

  // Returns a, the multiple of the class's own scatter W in its covariance a W + T.
  double own_weight(size_t k) const {
    return (1.0 - shrinkage(k)) * ((1.0 - pooling_) / divisor(k) + pooling_ / pooled_divisor());
  }

  // Returns T, which is all that shrinkage and the other classes put into that covariance.
  std::vector<double> rest(size_t k) const {
    std::vector<double> sum = ridge(k);
    if (pooling_ == 0.0) return sum;
    const std::vector<double> blend = unshrunk(k);
    for (size_t at = 0; at < size_; ++at) {
      const double own = (blend[at] - pooling_ * pooled_[at]) / (1.0 - pooling_);
      sum[at] += (1.0 - shrinkage(k)) * pooling_ * (pooled_[at] - share(k) * own);
    }
    return sum;
  }

  Shape shape_of(size_t k) const {
    const double nu = freedom(k);
    // Where no law can be found, the chi-square stands in and is marked as doubtful.
    const Shape unknown{dimensions_, INFINITY, dimensions_, true};
    if (used_.empty()) return {0.0, INFINITY, 1.0, false};
    const bool regularised = pooling_ > 0.0 || shrinkage(k) > 0.0;
    if (type_ == CovarianceType::full && provenance_.prior_rows > 0.0 && nu < 2.0 * dimensions_) {
      // The prior keeps such a component far steadier than Hotelling's law would have it.
      return {dimensions_, dimensions_ + 1.0, 2.0 * dimensions_, true};
    }
    if (type_ == CovarianceType::full && !regularised) {
      // This is Hotelling's law, which is exact.
      const double spare = nu - dimensions_ + 1.0;
      return spare > 0.0 ? Shape{dimensions_, spare, dimensions_ * divisor(k) / spare, false}
                         : unknown;
    }
    if (!(nu > 0.0)) return unknown;
    const bool correlated = type_ == CovarianceType::full && shrinkage(k) <= total_shrinkage;
    const Shape shape = correlated && used_.size() > 1 ? full_shape(k) : separable_shape(k);
    const bool is_sound = shape.numerator > 0.0 && shape.denominator > 0.0 && shape.scale > 0.0 &&
                          std::isfinite(shape.scale);
    return is_sound ? shape : unknown;
  }

  // Returns the F that has the mean and variance of the squared distance under a regularised full
  // covariance, as random matrix theory gives them.
  Shape full_shape(size_t k) const {
    const double nu = freedom(k);
    const std::vector<double> rests = whitened_eigenvalues(k, rest(k));
    // Sums a term over W's nu degrees of freedom. Each has an eigenvalue t, which is T's share of
    // the covariance in its direction. Those beyond the number of features have t = 1.
    const auto sum_over_freedom = [&](auto term) {
      double sum = std::max(nu - dimensions_, 0.0) * term(1.0);
      for (size_t i = 0; i < rests.size(); ++i) {
        sum += std::clamp(nu - static_cast<double>(i), 0.0, 1.0) *
               term(std::clamp(rests[i], 0.0, 1.0));
      }
      return sum;
    };
    // In docs/numerics.md, `fitted` is h, `slack` is nu - h, `squares` is h2, and `spread` is
    // h2 - h^2 / nu.
    const double slack = sum_over_freedom([](double t) { return t; });
    const double fitted = sum_over_freedom([](double t) { return 1.0 - t; });
    const double squares = sum_over_freedom([](double t) { return (1.0 - t) * (1.0 - t); });
    const double spread = sum_over_freedom([&](double t) { return std::pow(t - slack / nu, 2); });
    const double unfitted = 1.0 - fitted / dimensions_;

    // `variance` is half the variance of the squared distance over its squared mean. About the
    // share `from_fit` of it is due to the error of the fit, and sets the denominator's degrees of
    // freedom. The rest is due to the new row, and sets the numerator's.
    const double variance = std::max(
        spread * std::pow(nu / (fitted * slack), 2) * (1.0 + unfitted / std::max(nu - 1.0, 1.0)),
        1.0 / dimensions_);
    const double from_fit = std::min(squares / nu * (1.0 - unfitted), 0.999);
    const double denominator = 1.0 / (variance * (from_fit + unfitted / nu));
    // The target's variances were estimated from the rows too, which raises the mean a little.
    double by_ridge = 0.0;
    const std::vector<double> added = ridge(k);
    const std::vector<double> others = rest(k);
    for (const size_t j : used_) {
      if (added[diagonal(j)] > 0.0 && !provenance_.identity_target)
        by_ridge += added[diagonal(j)] / others[diagonal(j)] / dimensions_;
    }
    const double mean = fitted / (own_weight(k) * slack) *
                        (1.0 + 2.0 * unfitted * unfitted * by_ridge / pooled_freedom_);

    // Rows that repeat leave W fewer directions than their count promises.
    const auto expected = static_cast<size_t>(std::min(nu, dimensions_));
    const bool repeats =
        expected > 0 && rests[expected - 1] > 1.0 - 1e-9 && rests[expected * 3 / 4] > 1.0 - 1e-9;
    // With about as many rows as features, one eigenvalue near 0 settles the estimate.
    const double all_freedom = pooling_ > 0.0 && shrinkage(k) == 0.0 ? pooled_freedom_ : nu;
    const bool on_edge =
        std::abs(all_freedom - dimensions_) < 4.0 && (denominator < 8.0 || all_freedom != nu);
    return {1.0 / (variance * (1.0 - from_fit)), denominator + 1.0,
            mean * denominator / (denominator + 1.0),
            repeats || on_edge ||
                (unfitted > 0.05 && (nu < 6.0 || pooled_freedom_ < least_trusted_pooled_freedom))};
  }

  // Returns the eigenvalues, in rising order, of a symmetric d x d matrix after whitening both its
  // sides by class k's covariance.
  std::vector<double> whitened_eigenvalues(size_t k, std::vector<double> matrix) const {
    for (int side = 0; side < 2; ++side) {
      const std::vector<double> product = whitening_.times(matrix, k);
      for (size_t at = 0; at < size_; ++at) matrix[at] = product[at % d_ * d_ + at / d_];
    }
    std::vector<double> in_use;
    for (const size_t i : used_) {
      for (const size_t j : used_) in_use.push_back(matrix[i * d_ + j]);
    }
    return eigenvalues(in_use, used_.size());
  }

  // Returns the F for a covariance without correlations. The squared distance is then a sum with a
  // term for each feature, each a multiple of an F, and the result has that sum's mean and
  // variance.
  Shape separable_shape(size_t k) const {
    const bool spherical = type_ == CovarianceType::spherical;
    const double nu = freedom(k) * (spherical ? dimensions_ : 1.0);
    const bool regularised = pooling_ > 0.0 || shrinkage(k) > 0.0;
    const std::vector<double> added = regularised ? ridge(k) : std::vector<double>();
    const std::vector<double> others = regularised ? rest(k) : std::vector<double>();
    // Returns the mean size of feature j's term as the fitted rows show it, and how closely its
    // variance follows those rows, from 0 to 1.
    const auto term_of = [&](size_t j) {
      const double plain = divisor(k) / freedom(k);
      if (!regularised) return std::pair(plain, 1.0);
      const double by_target = share(k) / (provenance_.identity_target ? dimensions_ : 1.0);
      if (shrinkage(k) > total_shrinkage) return std::pair(plain, by_target);
      const double variance = covariance(k)[diagonal(j)];
      const double own = std::max(1.0 - others[diagonal(j)] / variance, 0.0);
      return std::pair(own / (own_weight(k) * freedom(k)),
                       std::min(own + by_target * added[diagonal(j)] / variance, 1.0));
    };
    if (spherical || used_.size() == 1) {
      // This is the class's own variance again, whatever the regulariser, so the law is exact.
      return {dimensions_, nu, dimensions_ * term_of(used_.front()).first, false};
    }
    double mean = 0.0;
    double squares = 0.0;
    double variance = 0.0;
    double most_following = 0.0;
    for (const size_t j : used_) {
      const auto [size, following] = term_of(j);
      // An F has a finite variance only with more than 4 degrees of freedom.
      const double steady = std::max(nu, 4.5 * following);
      const double term = size * steady / (steady - 2.0 * following);
      mean += term;
      squares += term * term;
      variance += term * term * (steady - following) / (steady - 4.0 * following);
      most_following = std::max(most_following, following);
    }
    const double numerator = mean * mean / squares;
    const double denominator = 4.0 + (numerator + 2.0) / std::max(variance / squares - 1.0, 1e-15);
    return {numerator, denominator, mean * (denominator - 2.0) / denominator,
            nu < std::max(7.0 * most_following, 3.0) ||
                (regularised && pooled_freedom_ < least_trusted_pooled_freedom)};
  }

  const ModelParameters& parameters_;
  const Provenance& provenance_;
  const Whitening& whitening_;
  const CovarianceType type_;
  const size_t d_;
  const size_t size_;
  const std::vector<size_t> used_;
  const double dimensions_;
  const bool shared_;
  const double pooling_;
  const double total_;
  const double pooled_freedom_;
  std::vector<double> target_;
  std::vector<double> pooled_;
};

}  // namespace

bool has_plain_laws(const ModelParameters& parameters, const Provenance& provenance) {
  const auto is_zero = [](double amount) { return amount == 0.0; };
  return (parameters.structure.shared || provenance.pooling == 0.0 || provenance.pooling == 1.0) &&
         std::all_of(provenance.shrinkage.begin(), provenance.shrinkage.end(), is_zero);
}

DistanceLaws distance_laws(const ModelParameters& parameters, const Provenance& provenance,
                           const Whitening& whitening) {
  if (!provenance.counts.empty()) return LawFinder(parameters, provenance, whitening).run();
  const auto dimensions =
      static_cast<double>(parameters.n_features - parameters.ignored_features.size());
  return {std::vector(parameters.classes.size(), DistanceLaw::chi_square(dimensions)), {}};
}

}  // namespace fastbayes::detail
