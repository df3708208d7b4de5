// Builds a marginal outside the lock, so that threads which need other patterns do not wait for it.
#include "model/marginals.hpp"

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

namespace fastbayes::detail {
namespace {

using std::size_t;

constexpr size_t cache_bytes = size_t{64} << 20;

size_t estimated_bytes(const ModelParameters& parameters) {
  const size_t numbers = 2 * parameters.covariances.size() + 6 * parameters.means.size() +
                         64 * parameters.classes.size() + 12 * parameters.n_features;
  return 4096 + numbers * sizeof(double);
}

Marginal make_marginal(const ModelState& whole, Policy policy, const std::vector<size_t>& missing) {
  SharedModel model = with_edited_parameters(whole, Execution{1}, [&](ModelParameters& parameters) {
    const std::vector<size_t> ignored = std::exchange(parameters.ignored_features, {});
    std::set_union(ignored.begin(), ignored.end(), missing.begin(), missing.end(),
                   std::back_inserter(parameters.ignored_features));
  });
  policy.marker = policy.narrow_marker = std::numeric_limits<double>::quiet_NaN();
  policy.fit_to(*model, whole);
  return {std::move(model), std::move(policy)};
}

}  // namespace

Marginal Marginals::get(const ModelState& model, const Policy& policy,
                        const std::vector<size_t>& missing) {
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (const auto found = kept_.find(missing); found != kept_.end()) return found->second;
  }
  Marginal made = make_marginal(model, policy, missing);
  const std::lock_guard<std::mutex> lock(mutex_);
  // Evicting a neighbour is as good as evicting at random. Patterns come in cycles, in which
  // evicting the oldest would miss every time.
  if (!kept_.empty() &&
      (kept_.size() + 1) * estimated_bytes(model.components->parameters) > cache_bytes) {
    const auto neighbour = kept_.lower_bound(missing);
    kept_.erase(neighbour == kept_.end() ? kept_.begin() : neighbour);
  }
  kept_.emplace(missing, made);
  return made;
}

}  // namespace fastbayes::detail
