// Turns sums into a model: leaves out redundant features, pools, and shrinks where asked or needed.
#pragma once

#include "estimation/sums.hpp"
#include "fastbayes/moments.hpp"
#include "model/state.hpp"

namespace fastbayes::detail {

void check_options(const EstimateOptions& options);

// This is a model that is not yet packed for scoring.
struct Estimate {
  ModelParameters parameters;
  Provenance provenance;
  // The factors are always present if the warnings are worded, and otherwise only if the estimate
  // needed them.
  std::optional<Whitening> whitening;
};
// Wording the warnings can take longer than the estimate.
enum class Warnings : unsigned char { worded, skipped };
Estimate estimate_parameters(const Sums& sums, const EstimateOptions& options, Warnings warnings,
                             const Execution& execution);

// Returns whether the default would rescue a full covariance of this weight. Exact estimates from
// barely more rows than features classify little better than chance.
bool is_short_of_rows(double weight, std::size_t features);

SharedModel estimate(Sums sums, const EstimateOptions& options, const Execution& execution);

}  // namespace fastbayes::detail
