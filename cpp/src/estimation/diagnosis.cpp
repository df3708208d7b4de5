// Words the causes in a fit's warnings and errors. Up to three classes are described, and the rest
// are only named.
#include "estimation/diagnosis.hpp"

#include <algorithm>
#include <limits>

#include "model/whitening.hpp"
#include "support/checks.hpp"
#include "support/linalg.hpp"
#include "support/text.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

const char* verb_for(const std::vector<size_t>& features) {
  return features.size() == 1 ? " is " : " are ";
}

std::string describe_one(const Spread& spread, const ModelParameters& parameters, size_t k,
                         bool pooled) {
  const size_t d = parameters.n_features;
  const CovarianceType type = parameters.structure.type;
  const bool full = type == CovarianceType::full;
  const double* covariance = parameters.covariances.data() + k * covariance_size(type, d);
  const std::vector<size_t> used = features_in_use(d, parameters.ignored_features);
  std::vector<size_t> constant;
  std::vector<size_t> varying;
  std::vector<double> noise;
  for (const size_t j : used) {
    const bool varies =
        covariance[j * diagonal_step(type, d)] >= std::numeric_limits<double>::min();
    (varies ? varying : constant).push_back(j);
    if (varies) noise.push_back(spread.noise()[j]);
  }

  const Support support = support_of(spread, k, pooled);
  const std::string owner = pooled ? text("the classes ", listed(parameters.classes))
                                   : text("class ", parameters.classes[k]);
  const std::string within = text(" within ", pooled ? "each of " : "", owner);
  const auto features = static_cast<double>(used.size());
  std::vector<std::string> causes;
  if (support.rank < (full ? features : 1.0) || (full && support.weight < 2.0 * features)) {
    causes.push_back(text(owner, pooled ? " have " : " has ", counted(support.rows, "row"), " for ",
                          counted(features, "feature")));
    if (support.weight < support.rows * (1.0 - 1e-9)) {
      causes.back() += text(", with weights that sum to only ", support.weight,
                            " (weights count as rows, so scale them up if they were normalised)");
    }
  }
  if (!constant.empty() && support.rank > 0.0) {
    causes.push_back(text(named_features(constant, parameters.feature_names), verb_for(constant),
                          "constant", within));
  }
  if (full && support.rank >= features) {
    std::vector<size_t> dependent;
    for (const Dependence& found : find_dependent({covariance, d, varying}, noise)) {
      dependent.push_back(varying[found.column]);
    }
    if (!dependent.empty()) {
      causes.push_back(text(named_features(dependent, parameters.feature_names),
                            verb_for(dependent), "an exact combination of other features", within));
    }
  }
  if (causes.empty()) return text("the covariance", within, " is singular");
  for (size_t i = 1; i < causes.size(); ++i) causes[0] += ", and " + causes[i];
  return causes[0];
}

}  // namespace

Support support_of(const Spread& spread, size_t k, bool pooled) {
  const std::vector<ClassSums>& classes = spread.sums().classes;
  if (pooled) {
    return {spread.weight(), spread.rows(), spread.rows() - static_cast<double>(classes.size())};
  }
  const auto rows = static_cast<double>(classes[k].rows);
  return {classes[k].weight, rows, rows - 1.0};
}

std::string describe_redundant(const Redundant& redundant, const std::vector<std::string>& names) {
  std::string causes;
  if (!redundant.constant.empty()) {
    causes = text(named_features(redundant.constant, names), verb_for(redundant.constant),
                  "constant", redundant.dependent.empty() ? "" : ", and ");
  }
  if (!redundant.dependent.empty()) {
    causes += text(named_features(redundant.dependent, names), verb_for(redundant.dependent),
                   "an exact combination of earlier features");
  }
  return text(causes, ": left out and listed in ignored_features. Keep passing all columns.");
}

std::string describe_weak(const Spread& spread, const ModelParameters& parameters,
                          const std::vector<size_t>& weak, bool pooled) {
  const size_t described = pooled ? 1 : std::min<size_t>(weak.size(), 3);
  std::string causes;
  for (size_t i = 0; i < described; ++i) {
    causes += text(i == 0 ? "" : "; ", describe_one(spread, parameters, weak[i], pooled));
  }
  if (pooled || described == weak.size()) return causes;
  std::vector<Label> others;
  for (size_t i = described; i < weak.size(); ++i) others.push_back(parameters.classes[weak[i]]);
  return text(causes, "; likewise for ", others.size() == 1 ? "class " : "classes ",
              listed(others));
}

}  // namespace fastbayes::detail
