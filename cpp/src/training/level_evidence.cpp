// Takes the directions from all the rows, and projects every fold's evidence on those same
// directions, so that a feature means the same in each fold.
#include "training/level_evidence.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "support/linalg.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// Each level starts with this many rows, the header's c. More rows trust a rare level less.
constexpr double prior_level_rows = 20.0;

std::vector<double> coordinates_on(const double* direction, const std::vector<double>& vectors,
                                   size_t classes) {
  std::vector<double> coordinates;
  for (size_t at = 0; at < vectors.size(); at += classes)
    coordinates.push_back(std::inner_product(direction, direction + classes, &vectors[at], 0.0));
  return coordinates;
}

}  // namespace

LevelEvidence::LevelEvidence(size_t levels, const std::vector<double>& shares)
    : shares_(shares), counts_(levels * shares.size()), held_(encoding_folds * counts_.size()) {}

// Returns the counts that the other folds hold, plus their part of the weight that is spread over
// all folds.
std::vector<double> LevelEvidence::counts_outside(size_t fold) const {
  std::vector<double> outside(counts_.size());
  for (size_t at = 0; at < outside.size(); ++at) {
    double spread = counts_[at];
    for (size_t other = 0; other < encoding_folds; ++other) {
      const double held = held_[other * counts_.size() + at];
      spread -= held;
      if (other != fold) outside[at] += held;
    }
    outside[at] += std::max(spread, 0.0) * (1.0 - 1.0 / encoding_folds);
  }
  return outside;
}

// Turns each level's counts into its vector of evidence.
std::vector<double> LevelEvidence::vectors_from(std::vector<double> counts) const {
  const size_t classes = shares_.size();
  for (size_t at = 0; at < counts.size(); at += classes) {
    double* own = &counts[at];
    const double rows = std::accumulate(own, own + classes, 0.0);
    for (size_t k = 0; k < classes; ++k) {
      const double ratio = (own[k] / shares_[k] + prior_level_rows) / (rows + prior_level_rows);
      own[k] = std::sqrt(shares_[k]) * std::log(ratio);
    }
  }
  return counts;
}

std::vector<LevelValues> LevelEvidence::leading(size_t directions) const {
  const size_t classes = shares_.size();
  const std::vector<double> vectors = vectors_from(counts_);
  std::vector<double> weighted = vectors;
  for (size_t at = 0; at < weighted.size(); at += classes) {
    const double root = std::sqrt(std::accumulate(&counts_[at], &counts_[at] + classes, 0.0));
    for (size_t k = 0; k < classes; ++k) weighted[at + k] *= root;
  }
  std::vector<double> axes = principal_directions(weighted, classes, directions);
  std::vector<LevelValues> found(directions);
  for (size_t i = 0; i < directions; ++i) {
    double* axis = &axes[i * classes];
    // Rounding could flip a direction's sign, so its first large entry is always made negative.
    const double large = 0.5 / std::sqrt(static_cast<double>(classes));
    const double* first = std::find_if(axis, axis + classes - 1,
                                       [&](double entry) { return std::abs(entry) > large; });
    if (*first > 0.0) std::transform(axis, axis + classes, axis, std::negate<>());
    found[i].whole = coordinates_on(axis, vectors, classes);
  }
  for (size_t fold = 0; fold < encoding_folds; ++fold) {
    const std::vector<double> outside = vectors_from(counts_outside(fold));
    for (size_t i = 0; i < directions; ++i)
      found[i].without_fold.push_back(coordinates_on(&axes[i * classes], outside, classes));
  }
  return found;
}

}  // namespace fastbayes::detail
