#include "model/policy.hpp"

#include <cmath>
#include <limits>
#include <utility>

#include "support/text.hpp"

namespace fastbayes::detail {
namespace {

double narrowed(double value) {
  const double narrow = static_cast<float>(value);
  return std::isinf(narrow) || narrow == 0.0 ? value : narrow;
}

}  // namespace

Policy::Policy(std::size_t classes, std::shared_ptr<const Costs> given_costs,
               const RuleOptions& given_options)
    : costs(std::move(given_costs)),
      options(given_options),
      costed_actions(costs ? costs->actions : classes),
      marker(options.nodata.value_or(std::numeric_limits<double>::quiet_NaN())),
      narrow_marker(narrowed(marker)) {
  if (options.missing != Missing::raise && options.missing != Missing::marginalize) {
    fail("unknown way to treat missing features");
  }
  if (const double level = options.outlier_level.value_or(0.5); !(level > 0.0 && level < 1.0)) {
    fail("outlier_level is ", level, ", but must be between 0 and 1, such as 0.01");
  }
}

void Policy::fit_to(const ModelState& model) {
  if (!finds_outliers()) return;
  std::vector<double> limits;
  for (const DistanceLaw& law : model.components->laws().of_class) {
    limits.push_back(law.limit(*options.outlier_level));
  }
  outlier_limits = Numbers(limits);
}

bool Policy::is_missing(double value) const {
  if (!std::isnan(value)) return value == marker || value == narrow_marker;
  return options.missing == Missing::marginalize || (options.nodata && std::isnan(marker));
}

}  // namespace fastbayes::detail
