// A feature is redundant if it is constant over all rows, or a combination of earlier features.
// That is not judged on the covariance of all rows, in which one distant class would make every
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

// A profile describes a combination of features that no class varies in. It holds the combination's
// value in each class less that in the first, and how much of each value may be rounding.
struct Profile {
  std::vector<double> values;
  std::vector<double> tolerances;

  // Returns the class in which the profile is largest among those where it is more than rounding,
  // or the number of classes if there is none.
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
    profile.values.push_back(spread.mean_difference(k, j));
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
  // The means may be off by ten deviations of the rows' rounding, and by a share of each term.
  Profile profile{
      std::vector<double>(classes, 0.0),
      std::vector<double>(classes, 10.0 * std::sqrt(std::min(noise, most_unexplained)))};
  const double relative_error = 1e-11 + 4.0 * spread.input_roundoff();
  for (size_t i = 0; i < combination.size(); ++i) {
    const double slope = combination[i] / std::sqrt(spread.pooled_variance(features[i]));
    for (size_t k = 0; k < classes; ++k) {
      const double term = slope * spread.mean_difference(k, features[i]);
      profile.values[k] += term;
      profile.tolerances[k] += relative_error * std::abs(term);
    }
  }
  return profile;
}

// Returns the features whose profiles are combinations of those of earlier features. This is
// Gaussian elimination, which overwrites the profiles and carries their tolerances along.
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

// Returns whether a combination draws on several of the `rank` independent features, and on most of
// them. A duplicate column or a sum of two is not dense, but what few rows give by chance is.
bool is_dense(const std::vector<double>& combination, size_t rank) {
  constexpr double least_slope = 1e-6;
  constexpr size_t least_dense_terms = 3;
  // The last entry is the dependent feature itself.
  const auto terms = static_cast<size_t>(
      std::count_if(combination.begin(), combination.end() - 1,
                    [](double slope) { return std::abs(slope) > least_slope; }));
  return terms >= least_dense_terms && 2 * terms > rank;
}

struct Combinations {
  // These features are combinations of earlier ones over all rows.
  std::vector<size_t> dependent;
  // These features are dense combinations within the classes, whether or not over all rows.
  std::vector<size_t> dense;
  // This is the rank of the covariance within the classes.
  size_t rank = 0;
  // This tells whether some direction is constant within each class, but differs between the
  // classes.
  bool separates_classes = false;
};

Combinations find_combinations(const Spread& spread, const std::vector<size_t>& used) {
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
  Combinations found;
  found.rank = varying.size() - within.size();
  for (const Dependence& dependence : within) {
    const size_t j = varying[dependence.column];
    profiles.emplace(j, profile_of_combination(spread, varying, dependence.combination));
    if (is_dense(dependence.combination, found.rank)) found.dense.push_back(j);
  }
  found.dependent = spanned_by_earlier(profiles);
  found.separates_classes = found.dependent.size() < profiles.size();
  return found;
}

// Returns whether the data may be a few distinct rows, repeated. The sums do not count distinct
// rows, so this goes by signs.
bool rows_seem_to_repeat(const Spread& spread, const Combinations& found) {
  // Few distinct rows can be separated perfectly, however they are labelled.
  if (spread.sums().classes.size() > 1) return found.separates_classes;
  // One class has nothing to separate, so the question is how often each row would have to repeat.
  // A table rarely has many real totals, so more dense combinations make more copies believable.
  // Past most_believable_copies, the rows count as repeated only if weights make the copies.
  constexpr double most_believable_copies = 64.0;
  const auto distinct = static_cast<double>(found.rank + 1);
  const auto dense = static_cast<double>(found.dense.size());
  const double copies = spread.frequency() / distinct;
  if (copies > most_believable_copies) return spread.rows() <= distinct;
  return copies <= 1.0 + 2.0 * dense * dense;
}

// Returns the combinations that are not due to chance. Any m distinct rows span at most m - 1
// directions, so they make all further features look like combinations, however often they repeat.
std::vector<size_t> find_dependent_features(const Spread& spread, const std::vector<size_t>& used) {
  const auto features = static_cast<double>(used.size());
  if (spread.frequency() <= features) return {};

  const Combinations found = find_combinations(spread, used);
  const bool repeats = rows_seem_to_repeat(spread, found);
  const bool most_are_dependent = 2 * found.dependent.size() > used.size();
  if (most_are_dependent && (repeats || spread.frequency() < 2.0 * features)) return {};
  if (!repeats) return found.dependent;
  std::vector<size_t> sparse;
  std::set_difference(found.dependent.begin(), found.dependent.end(), found.dense.begin(),
                      found.dense.end(), std::back_inserter(sparse));
  return sparse;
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
