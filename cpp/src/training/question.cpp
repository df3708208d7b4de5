// Merges the sums of a pass, and factors the covariances for the next question.
#include "training/question.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "support/checks.hpp"
#include "support/text.hpp"

namespace fastbayes::detail {

void absorb(PassSums& into, PassSums from) {
  if (into.sums.classes.empty()) {
    into.sums = std::move(from.sums);
  } else if (!from.sums.classes.empty()) {
    absorb(into.sums, std::move(from.sums));
  }
  if (into.totals.size() != from.totals.size()) fail("the sums are of different passes");
  std::transform(from.totals.begin(), from.totals.end(), into.totals.begin(), into.totals.begin(),
                 std::plus<>());
}

// A component's covariance can be singular though its class's is not, if its rows lie in a plane
// across which the class is already very thin.
Whitening factored(ModelParameters& gaussians, const Execution& execution) {
  const std::size_t d = gaussians.n_features;
  const CovarianceType type = gaussians.structure.type;
  // A diagonal is first raised by a tiny share of itself, and then by ever more. If even the last
  // share does not help, the variances are as good as 0.
  constexpr double first_ridge = 1e-12;
  constexpr double ridge_growth = 100.0;
  constexpr double ridge_limit = 1e3;
  for (double ridge = first_ridge; ridge < ridge_limit; ridge *= ridge_growth) {
    Whitening whitening(gaussians, {}, execution);
    if (whitening.singular().empty()) return whitening;
    for (const std::size_t m : whitening.singular()) {
      double* covariance = &gaussians.covariances[m * covariance_size(type, d)];
      for (const std::size_t j : features_in_use(d, gaussians.ignored_features))
        covariance[j * diagonal_step(type, d)] *= 1.0 + ridge;
    }
  }
  fail("a component's variances underflow; rescale very small features");
}

}  // namespace fastbayes::detail
