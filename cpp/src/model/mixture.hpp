// Which components make up which class.
#pragma once

#include <cstdint>
#include <vector>

#include "fastbayes/model.hpp"
#include "kernels/table.hpp"
#include "model/provenance.hpp"

namespace fastbayes::detail {

struct Membership {
  std::vector<Label> classes;
  // For each component, its class and its share of that.
  std::vector<std::uint32_t> class_of;
  std::vector<double> shares;
  // What each class's covariance got before it was split; empty for known parameters.
  std::vector<double> shrinkage;
};

struct Mixture : Membership {
  // Throws unless the membership fits the components.
  Mixture(Membership given, const ModelParameters& components, const Provenance& provenance);

  Groups groups() const { return {classes.size(), starts.data(), members.data()}; }

  // The components that have a share, class by class. Every class has some.
  std::vector<std::uint32_t> starts;
  std::vector<std::uint32_t> members;
  // Empty for known parameters.
  std::vector<double> counts;
  // Each class's own mean and covariance, in the components' structure.
  ModelParameters moments;
  // The same of the raw columns, if the model has an encoding.
  ModelParameters column_moments;
};

// Each class's mean and covariance, from those of the components.
ModelParameters moments_of(const Mixture& mixture, const ModelParameters& components);

}  // namespace fastbayes::detail
