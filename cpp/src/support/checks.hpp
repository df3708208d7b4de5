// This header has the library's limits on sizes, and the checks of arguments that several types
// share. A check throws if its argument is bad.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "fastbayes/label.hpp"
#include "fastbayes/structure.hpp"

namespace fastbayes::detail {

constexpr std::size_t max_classes = std::size_t{1} << 16;
constexpr std::size_t max_features = std::size_t{1} << 18;
// This limits the means and covariances together, to 2 GiB of float64.
constexpr std::size_t max_model_numbers = std::size_t{1} << 28;
constexpr std::size_t max_loss_numbers = std::size_t{1} << 26;
// A sum of max_classes numbers of this size stays finite.
constexpr double max_magnitude = 1e300;

// Returns how far from 1 the priors may sum. That is loose enough for priors that were held in
// float32, and divided by a sum that was taken in float32, as posteriors are. Each addition may
// round that sum.
inline double prior_sum_tolerance(std::size_t classes) {
  return 1e-6 + 0x1p-24 * static_cast<double>(classes);
}

// Returns how many numbers one covariance has.
std::size_t covariance_size(CovarianceType type, std::size_t features);
// Returns the step from one feature's variance to the next, within a covariance.
inline std::size_t diagonal_step(CovarianceType type, std::size_t features) {
  if (type == CovarianceType::full) return features + 1;
  return type == CovarianceType::diag ? 1 : 0;
}
inline std::size_t covariance_count(Structure structure, std::size_t classes) {
  return structure.shared ? 1 : classes;
}

void check_class_count(std::size_t classes);
void check_model_size(Structure structure, std::size_t classes, std::size_t features);
void check_loss_size(std::size_t actions, std::size_t classes);
void check_same_kind(const Label& first, const Label& second);
// `what` is a plural, such as "classes".
void check_distinct(std::vector<Label> labels, const char* what);
void check_classes(const std::vector<Label>& classes);
void check_feature_names(const std::vector<std::string>& names, std::size_t features);

// Returns the labels 0, 1, ..., count - 1.
std::vector<Label> numbered_labels(std::size_t count);
std::size_t index_of_class(const std::vector<Label>& classes, const Label& label);

// Returns the priors scaled to sum to 1, or equal priors if none are given. Applying this twice
// changes no bit.
std::vector<double> checked_priors(std::vector<double> priors, const std::vector<Label>& classes);

}  // namespace fastbayes::detail
