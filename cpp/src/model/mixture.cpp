// Checks a membership, which may come from a file, and derives the classes' moments from their
// components'.
#include "model/mixture.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "model/whitening.hpp"
#include "support/checks.hpp"
#include "support/text.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

bool makes_up_classes(const Membership& given, const Provenance& provenance, size_t components) {
  const auto is_share = [](double share) { return share >= 0.0 && share <= 1.0; };
  std::vector<double> totals(given.classes.size(), 0.0);
  if (given.class_of.size() != components || given.shares.size() != components ||
      given.shrinkage.size() != (provenance.counts.empty() ? 0 : totals.size()) ||
      !std::all_of(given.shrinkage.begin(), given.shrinkage.end(), is_share)) {
    return false;
  }
  for (size_t m = 0; m < components; ++m) {
    if (given.class_of[m] >= totals.size() || !is_share(given.shares[m])) return false;
    totals[given.class_of[m]] += given.shares[m];
  }
  return std::all_of(totals.begin(), totals.end(),
                     [](double total) { return std::abs(total - 1.0) <= 1e-9; });
}

}  // namespace

// This follows the law of total covariance. A shared covariance pools the classes by their counts,
// or equally if it has none.
ModelParameters moments_of(const Mixture& mixture, const ModelParameters& components) {
  const size_t d = components.n_features;
  const size_t classes = mixture.classes.size();
  const auto [type, shared] = components.structure;
  const size_t size = covariance_size(type, d);
  ModelParameters moments = components;
  moments.classes = mixture.classes;
  moments.means.assign(classes * d, 0.0);
  if (!shared) moments.covariances.assign(classes * size, 0.0);
  for (size_t at = 0; at < components.means.size(); ++at) {
    moments.means[mixture.class_of[at / d] * d + at % d] +=
        mixture.shares[at / d] * components.means[at];
  }
  const double total = std::accumulate(mixture.counts.begin(), mixture.counts.end(), 0.0);
  const std::vector<size_t> used = features_in_use(d, components.ignored_features);
  std::vector<double> difference(d);
  for (size_t m = 0; m < mixture.shares.size(); ++m) {
    const size_t k = mixture.class_of[m];
    double share = mixture.shares[m];
    double* sum = &moments.covariances[shared ? 0 : k * size];
    if (shared) {
      share *= total > 0.0 ? mixture.counts[k] / total : 1.0 / static_cast<double>(classes);
    } else {
      for (size_t at = 0; at < size; ++at) sum[at] += share * components.covariances[m * size + at];
    }
    for (size_t j = 0; j < d; ++j)
      difference[j] = std::sqrt(share) * (components.means[m * d + j] - moments.means[k * d + j]);
    if (type == CovarianceType::spherical) {
      for (const size_t j : used)
        *sum += difference[j] * difference[j] / static_cast<double>(used.size());
    } else if (type == CovarianceType::diag) {
      for (size_t j = 0; j < d; ++j) sum[j] += difference[j] * difference[j];
    } else {
      for (size_t i = 0; i < d; ++i) {
        for (size_t j = 0; j < d; ++j) sum[i * d + j] += difference[i] * difference[j];
      }
    }
  }
  return moments;
}

Mixture::Mixture(Membership given, const ModelParameters& components, const Provenance& provenance)
    : Membership(std::move(given)), starts(classes.size() + 1, 0) {
  check_classes(classes);
  if (!makes_up_classes(*this, provenance, components.classes.size()))
    fail("the components do not make up the classes");
  for (size_t m = 0; m < class_of.size(); ++m) {
    if (shares[m] > 0.0) ++starts[class_of[m] + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  members.resize(starts.back());
  std::vector<std::uint32_t> next = starts;
  counts.assign(provenance.counts.empty() ? 0 : classes.size(), 0.0);
  for (std::uint32_t m = 0; m < class_of.size(); ++m) {
    if (shares[m] > 0.0) members[next[class_of[m]]++] = m;
    if (!counts.empty()) counts[class_of[m]] += provenance.counts[m];
  }
  moments = moments_of(*this, components);
}

}  // namespace fastbayes::detail
