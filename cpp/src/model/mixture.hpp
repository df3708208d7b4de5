// Records which components make up which class.
#pragma once

#include <cstdint>
#include <vector>

#include "fastbayes/model.hpp"
#include "kernels/table.hpp"
#include "model/provenance.hpp"

namespace fastbayes::detail {

struct Membership {
  std::vector<Label> classes;
  // Each component has a class, and a share of that class.
  std::vector<std::uint32_t> class_of;
  std::vector<double> shares;
  // Each class's covariance got this shrinkage before it was split. It is empty for known
  // parameters.
  std::vector<double> shrinkage;
};

struct Mixture : Membership {
  // Throws unless the membership fits the components.
  Mixture(Membership given, const ModelParameters& components, const Provenance& provenance);

  Groups groups() const { return {classes.size(), starts.data(), members.data()}; }

  // Class k has the members from starts[k] up to starts[k + 1]. Only components with a share are
  // listed, and every class has some.
  std::vector<std::uint32_t> starts;
  std::vector<std::uint32_t> members;
  // The classes' counts are empty for known parameters.
  std::vector<double> counts;
  // These are each class's own mean and covariance, in the components' structure.
  ModelParameters moments;
  // These are the classes' moments over the raw columns, if the model has an encoding.
  ModelParameters column_moments;
};

// Returns each class's mean and covariance, from those of the components.
ModelParameters moments_of(const Mixture& mixture, const ModelParameters& components);

}  // namespace fastbayes::detail
