// Says what is wrong with hard data, by class and feature.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "estimation/redundant.hpp"
#include "estimation/spread.hpp"
#include "fastbayes/model.hpp"

namespace fastbayes::detail {

// This counts the rows behind one covariance.
struct Support {
  double weight;
  double rows;
  // The covariance's rank can be no more than this.
  double rank;
};

Support support_of(const Spread& spread, std::size_t k, bool pooled);

std::string describe_redundant(const Redundant& redundant, const std::vector<std::string>& names);

// Says why each of these covariances, not yet shrunk, is singular or rests on too few rows.
std::string describe_weak(const Spread& spread, const ModelParameters& parameters,
                          const std::vector<std::size_t>& weak, bool pooled);

}  // namespace fastbayes::detail
