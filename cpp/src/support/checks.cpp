// This file words the errors of the shared checks. Each says what is wrong and, where it can, how
// to put it right.
#include "support/checks.hpp"

#include <algorithm>
#include <cmath>

#include "fastbayes/error.hpp"
#include "support/text.hpp"

namespace fastbayes::detail {
namespace {

const char* kind_name(const Label& label) {
  switch (label.kind()) {
    case Label::Kind::boolean: return "a boolean";
    case Label::Kind::integer: return "an integer";
    case Label::Kind::real: return "a float";
    default: return "text";
  }
}

}  // namespace

std::size_t covariance_size(CovarianceType type, std::size_t features) {
  switch (type) {
    case CovarianceType::full: return features * features;
    case CovarianceType::diag: return features;
    case CovarianceType::spherical: return 1;
  }
  fail("unknown covariance type");
}

void check_class_count(std::size_t classes) {
  if (classes > max_classes) {
    fail("there are more than ", max_classes,
         " classes, which is the limit; was an ID column passed as the labels?");
  }
}

void check_model_size(Structure structure, std::size_t classes, std::size_t features) {
  if (features == 0) fail("there are no features; at least 1 is needed");
  if (features > max_features) {
    fail(features, " features are past the limit of ", max_features);
  }
  check_class_count(classes);
  const std::size_t numbers = classes * features + covariance_count(structure, classes) *
                                                       covariance_size(structure.type, features);
  if (numbers > max_model_numbers) {
    fail(classes, " classes of ", features, " features make a model of ", numbers,
         " numbers, past the limit of ", max_model_numbers,
         "; share the covariance or make it diagonal, and check that the labels are not an ID "
         "column");
  }
}

void check_loss_size(std::size_t actions, std::size_t classes) {
  if (actions == 0 || classes == 0) fail("a loss needs at least one action and one class");
  // One more action than classes leaves room for "reject".
  if (actions > max_classes + 1 || classes > max_classes || actions * classes > max_loss_numbers) {
    fail("a loss of ", actions, " actions and ", classes, " classes is past the limit of ",
         max_classes, " of each and ", max_loss_numbers, " costs");
  }
}

void check_same_kind(const Label& first, const Label& second) {
  if (first.kind() != second.kind()) {
    fail<LabelTypeError>("labels are of different types: ", first, " is ", kind_name(first),
                         " and ", second, " is ", kind_name(second), "; convert them to one type");
  }
}

void check_distinct(std::vector<Label> labels, const char* what) {
  std::sort(labels.begin(), labels.end());
  const auto repeat = std::adjacent_find(labels.begin(), labels.end());
  if (repeat != labels.end()) fail(what, " must be distinct, but ", *repeat, " occurs twice");
}

void check_classes(const std::vector<Label>& classes) {
  for (const Label& label : classes) check_same_kind(classes.front(), label);
  check_distinct(classes, "classes");
}

void check_feature_names(const std::vector<std::string>& names, std::size_t features) {
  if (!names.empty() && names.size() != features) {
    fail("there are ", names.size(), " feature names for ", features, " features");
  }
  check_distinct({names.begin(), names.end()}, "feature names");
}

std::vector<Label> numbered_labels(std::size_t count) {
  std::vector<Label> labels;
  labels.reserve(count);
  for (std::size_t i = 0; i < count; ++i) labels.emplace_back(i);
  return labels;
}

std::size_t index_of_class(const std::vector<Label>& classes, const Label& label) {
  const auto found = std::find(classes.begin(), classes.end(), label);
  if (found == classes.end()) fail(label, " is not one of the classes ", listed(classes));
  return static_cast<std::size_t>(found - classes.begin());
}

std::vector<double> checked_priors(std::vector<double> priors, const std::vector<Label>& classes) {
  if (priors.empty()) priors.assign(classes.size(), 1.0 / static_cast<double>(classes.size()));
  if (priors.size() != classes.size()) {
    fail("there are ", priors.size(), " priors for ", classes.size(), " classes (", listed(classes),
         ")");
  }
  double sum = 0.0;
  for (std::size_t k = 0; k < priors.size(); ++k) {
    if (!std::isfinite(priors[k]) || priors[k] < 0.0) {
      fail("the prior of class ", classes[k], " is ", priors[k],
           "; priors must be finite and not negative");
    }
    sum += priors[k];
  }
  if (std::abs(sum - 1.0) > prior_sum_tolerance(priors.size())) {
    fail("priors must sum to 1, but sum to ", sum, "; divide them by their sum");
  }
  // A sum that is 1 but for rounding is left alone, so that checked priors pass again unchanged.
  const double rounding_of_sum = 0x1p-51 * static_cast<double>(priors.size());
  if (std::abs(sum - 1.0) > rounding_of_sum) {
    for (double& prior : priors) prior /= sum;
  }
  return priors;
}

}  // namespace fastbayes::detail
