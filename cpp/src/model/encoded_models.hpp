// Puts an encoding in front of a model's Gaussians, and derives other models from an encoded one.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "model/marginals.hpp"
#include "model/policy.hpp"
#include "model/state.hpp"

namespace fastbayes::detail {

// The means and covariances are those of the raw columns, for each of the model's Gaussians and in
// their structure. Throws unless all fits together.
SharedModel with_encoding(ModelParts parts, EncoderParts encoder, std::vector<double> means,
                          std::vector<double> covariances);

// Returns the same Gaussians, for rows that are already encoded.
SharedModel without_encoding(const ModelState& model);

// Does the work of Model::marginal for a model with an encoding.
SharedModel marginal_of_columns(const ModelState& model, const std::vector<std::size_t>& columns,
                                const Execution& execution);

// Returns the model whose distances find the outliers of an encoded one. It takes the same columns,
// but leaves out categories and flags of gaps, since a rare level is not a fault. Its ranks are not
// clamped, so that a wild number shows. Throws if no column is left.
SharedModel outlier_model(const ModelState& model);

// A rule needs these beside its own policy if its model has an encoding. That policy looks at the
// raw values, and these look at features, among which NaN alone is missing.
struct EncodedPolicies {
  EncodedPolicies(const ModelState& model, const Policy& policy);

  // This one chooses among the loss's actions, and leaves outliers to the one below.
  Policy deciding;
  // These are empty unless the rule finds outliers.
  SharedModel for_outliers;
  std::optional<Policy> finding_outliers;
  mutable Marginals outlier_marginals;
};

}  // namespace fastbayes::detail
