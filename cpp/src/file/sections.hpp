// Holds what format versions 2 and 3 add to a Model or Rule: tagged sections after version 1's
// body.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "file/bytes.hpp"
#include "file/encoding.hpp"
#include "model/state.hpp"

namespace fastbayes::detail {

// The costs are laid out as the rule's loss is.
struct SavedPerUnit {
  std::uint64_t feature;
  std::vector<double> costs;
};

// A section is written only if its fields differ from these defaults. So an object that needs none
// stays at version 1.
struct Sections {
  Sections() = default;
  explicit Sections(const ModelState& model);

  bool identity_target = false;
  double prior_rows = 0.0;
  std::optional<Membership> membership;
  // These are the priors of a mixture's classes. The body has those of its components.
  std::vector<double> priors;
  double temperature = 1.0;
  std::vector<double> biases;
  std::optional<double> outlier_distance;
  std::vector<std::string> warnings;
  bool hides_correlations = false;
  std::string purpose;
  std::optional<SavedEncoding> encoding;
  double refinement = 0.0;
  // These are the classes' own moments, if a refined model has them.
  SavedMoments class_moments;
  std::vector<SavedPerUnit> per_unit;
  std::vector<double> budgets;
  std::vector<double> surcharges;

  bool are_for_a_rule() const {
    return outlier_distance || !purpose.empty() || !per_unit.empty() || !budgets.empty() ||
           !surcharges.empty();
  }
};

void write_sections(Writer& out, const Sections& sections);
// Reads to the end of the payload.
Sections read_sections(Reader& in);

}  // namespace fastbayes::detail
