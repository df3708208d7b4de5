// Dependence is not judged on the covariance of all rows: one distant class would make every
// feature look like a multiple of the first. A combination is constant over all rows when it is
// constant within the classes and has the same value in each.
#include "estimation/redundant.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <utility>

#include "model/whitening.hpp"
#include "support/linalg.hpp"
#include "support/text.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// The squares of anything smaller underflow.
constexpr double least_magnitude = 1e-150;

// The value in each class, less that in the first, of a combination that no class varies in.
struct Profile {
  std::vector<double> values;
  std::vector<double> tolerances;

  // The class in which the profile is most clearly not zero, or else the number of classes.
  size_t pivot() const {
    size_t best = values.size();
    for (size_t k = 0; k < values.size(); ++k) {
      if (std::abs(values[k]) <= tolerances[k]) continue;
      if (best == values.size() || std::abs(values[k]) > std::abs(values[best])) best = k;
    }
    return best;
  }
  bool is_zero() const { return pivot() == values.size(); }
};

Profile profile_of_feature(const Spread& spread, size_t j, double roundoff) {
  const std::vector<ClassSums>& classes = spread.sums().classes;
  Profile profile;
  for (size_t k = 0; k < classes.size(); ++k) {
    profile.values.push_back(spread.mean_gap(k, j));
    profile.tolerances.push_back(
        roundoff * std::max(std::abs(classes[k].mean[j]), std::abs(classes[0].mean[j])));
  }
  return profile;
}

Profile profile_of_combination(const Spread& spread, const std::vector<size_t>& features,
                               const std::vector<double>& combination) {
  const size_t classes = spread.sums().classes.size();
  double noise = 0.0;
  for (size_t i = 0; i < combination.size(); ++i) {
    noise += combination[i] * combination[i] * spread.noise()[features[i]];
  }
  Profile profile{
      std::vector<double>(classes, 0.0),
      std::vector<double>(classes, 10.0 * std::sqrt(std::min(noise, most_unexplained)))};
  const double relative_error = 1e-11 + 4.0 * spread.input_roundoff();
  for (size_t i = 0; i < combination.size(); ++i) {
    const double slope = combination[i] / std::sqrt(spread.pooled_variance(features[i]));
    for (size_t k = 0; k < classes; ++k) {
      const double term = slope * spread.mean_gap(k, features[i]);
      profile.values[k] += term;
      profile.tolerances[k] += relative_error * std::abs(term);
    }
  }
  return profile;
}

// Gaussian elimination in place, in the order of the features.
std::vector<size_t> spanned_by_earlier(std::map<size_t, Profile>& profiles) {
  std::vector<size_t> spanned;
  std::vector<std::pair<size_t, const Profile*>> basis;
  for (auto& [feature, profile] : profiles) {
    for (const auto& [pivot, earlier] : basis) {
      const double factor = profile.values[pivot] / earlier->values[pivot];
      const double doubt =
          (profile.tolerances[pivot] + std::abs(factor) * earlier->tolerances[pivot]) /
          std::abs(earlier->values[pivot]);
      for (size_t k = 0; k < profile.values.size(); ++k) {
        profile.values[k] -= factor * earlier->values[k];
        profile.tolerances[k] +=
            std::abs(factor) * earlier->tolerances[k] + doubt * std::abs(earlier->values[k]);
      }
      profile.values[pivot] = profile.tolerances[pivot] = 0.0;
    }
    if (profile.is_zero()) {
      spanned.push_back(feature);
    } else {
      basis.emplace_back(profile.pivot(), &profile);
    }
  }
  return spanned;
}

// Whether the combination draws on most of the features that are independent.
bool is_dense(const std::vector<double>& combination, size_t rank) {
  const auto terms = std::count_if(combination.begin(), combination.end(),
                                   [](double slope) { return std::abs(slope) > 1e-6; });
  return 2 * (static_cast<size_t>(terms) - 1) > std::max<size_t>(rank, 4);
}

struct Dependences {
  size_t candidates;
  // Of the within-class scatter.
  size_t rank;
  std::vector<size_t> dependent;
  // The features that are dense combinations within the classes.
  std::vector<size_t> dense;
};

// Few distinct rows make real features look like combinations, however often they repeat, and
// moments do not count distinct rows. But such combinations are dense, and those of them that come
// first separate the classes perfectly, by chance.
bool dense_ones_are_chance(const Spread& spread, const Dependences& found) {
  if (spread.sums().classes.size() > 1) {
    return !std::includes(found.dependent.begin(), found.dependent.end(), found.dense.begin(),
                          found.dense.end());
  }
  // One class has nothing to separate. The more such combinations, the more copies are believed.
  const auto distinct = static_cast<double>(found.rank + 1);
  const double copies = spread.frequency() / distinct;
  if (copies > 64.0) return spread.rows() <= distinct;
  return copies <= 1.0 + 2.0 * std::pow(static_cast<double>(found.dense.size()), 2);
}

std::vector<size_t> beyond_chance(const Spread& spread, const Dependences& found) {
  const size_t classes = spread.sums().classes.size();
  const std::vector<size_t>& dependent = found.dependent;
  const size_t separating = found.candidates - found.rank - dependent.size();
  const bool fully_separated = classes > 1 && separating + 1 == classes;
  if (2 * dependent.size() > found.candidates &&
      (fully_separated || spread.frequency() < 2.0 * static_cast<double>(found.candidates))) {
    return {};
  }
  if (!dense_ones_are_chance(spread, found)) return dependent;
  std::vector<size_t> sparse;
  std::set_difference(dependent.begin(), dependent.end(), found.dense.begin(), found.dense.end(),
                      std::back_inserter(sparse));
  return sparse;
}

std::vector<size_t> find_dependent_features(const Spread& spread, const std::vector<size_t>& used) {
  if (spread.frequency() <= static_cast<double>(used.size())) return {};

  std::map<size_t, Profile> profiles;
  std::vector<size_t> varying;
  std::vector<double> noise;
  for (const size_t j : used) {
    if (spread.pooled_variance(j) == 0.0) {
      profiles.emplace(j, profile_of_feature(spread, j, 4.0 * spread.input_roundoff()));
    } else {
      varying.push_back(j);
      noise.push_back(spread.noise()[j]);
    }
  }
  const std::vector<Dependence> within =
      find_dependent({spread.pooled().data(), spread.sums().features, varying}, noise);
  Dependences found{used.size(), varying.size() - within.size(), {}, {}};
  for (const Dependence& dependence : within) {
    profiles.emplace(varying[dependence.column],
                     profile_of_combination(spread, varying, dependence.combination));
    if (is_dense(dependence.combination, found.rank)) {
      found.dense.push_back(varying[dependence.column]);
    }
  }
  found.dependent = spanned_by_earlier(profiles);
  return beyond_chance(spread, found);
}

void check_scale(const Spread& spread, size_t j) {
  double magnitude = std::sqrt(spread.pooled_variance(j));
  for (const ClassSums& entry : spread.sums().classes) {
    magnitude = std::max(magnitude, std::abs(entry.mean[j]));
  }
  if (magnitude > 0.0 && magnitude < least_magnitude) {
    fail("the squares of ", named_features({j}, spread.sums().feature_names),
         " underflow; rescale it");
  }
}

}  // namespace

Redundant find_redundant(const Spread& spread, bool constant_alone) {
  const Sums& sums = spread.sums();
  Redundant redundant;
  for (size_t j = 0; j < sums.features; ++j) {
    check_scale(spread, j);
    if (spread.pooled_variance(j) == 0.0 &&
        profile_of_feature(spread, j, 2.0 * spread.constant_tolerance()).is_zero()) {
      redundant.constant.push_back(j);
    }
  }
  if (sums.layout().full() && !constant_alone) {
    redundant.dependent =
        find_dependent_features(spread, features_in_use(sums.features, redundant.constant));
  }
  return redundant;
}

}  // namespace fastbayes::detail
