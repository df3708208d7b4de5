// Finds what a loss allows the scorers to skip (dominated actions, or all but the most probable
// class), and chooses the action for one row.
#include "model/costs.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "kernels/table.hpp"
#include "model/whitening.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// A smaller loss stays in the cache in float64 too.
constexpr size_t least_narrowed_costs = 1 << 14;

// With fewer classes, the whole product is cheap enough that a short loss is not told apart.
constexpr size_t least_short_classes = 16;

constexpr double never = -std::numeric_limits<double>::infinity();

// The posteriors sum to 1, so a surcharge is one more fixed cost in every class.
std::vector<double> surcharged(std::vector<double> matrix, const Costs& costs) {
  for (size_t a = 0; a < costs.surcharges.size(); ++a) {
    for (size_t k = 0; k < costs.classes; ++k) matrix[a * costs.stakes + k] += costs.surcharges[a];
  }
  return matrix;
}

// Returns whether the first actions each name one class, with the same regret for every error.
bool starts_as_zero_one(const std::vector<double>& regrets, size_t classes) {
  if (regrets.size() < classes * classes) return false;
  for (size_t at = 0; at < classes * classes; ++at) {
    const bool is_correct = at % (classes + 1) == 0;
    if (regrets[at] != (is_correct ? 0.0 : regrets[1])) return false;
    if (!is_correct && regrets[at] == 0.0) return false;
  }
  return true;
}

// Posteriors too small for float32 must stay negligible when multiplied by any cost.
bool in_float_range(const std::vector<double>& costs) {
  return std::all_of(costs.begin(), costs.end(), [](double cost) {
    return cost == 0.0 || (std::abs(cost) > 1e-12 && std::abs(cost) < 1e12);
  });
}

// Of equal actions, all but the first count as dominated.
bool is_dominated(const std::vector<double>& regrets, size_t classes, size_t action) {
  const double* own = &regrets[action * classes];
  // Few rivals match an action where it is best, so that class is tried first.
  const auto strongest = static_cast<size_t>(std::min_element(own, own + classes) - own);
  for (const double* rival = regrets.data(); rival != regrets.data() + regrets.size();
       rival += classes) {
    if (rival[strongest] <= own[strongest] &&
        std::equal(rival, rival + classes, own, std::less_equal<>()) &&
        (rival < own || !std::equal(rival, rival + classes, own))) {
      return true;
    }
  }
  return false;
}

// Returns whether two actions that are not dominated both have no regret for some stake.
bool shares_a_best_action(const std::vector<double>& regrets, size_t stakes,
                          const std::vector<double>& offsets) {
  std::vector<bool> has_best(stakes);
  for (size_t a = 0; a < offsets.size(); ++a) {
    if (offsets[a] == never) continue;
    for (size_t k = 0; k < stakes; ++k) {
      if (regrets[a * stakes + k] != 0.0) continue;
      if (has_best[k]) return true;
      has_best[k] = true;
    }
  }
  return false;
}

}  // namespace

std::vector<double> regrets_of(std::vector<double> costs, size_t columns) {
  std::vector<double> least(costs.data(), costs.data() + columns);
  for (size_t at = 0; at < costs.size(); ++at) {
    least[at % columns] = std::min(least[at % columns], costs[at]);
  }
  for (size_t at = 0; at < costs.size(); ++at) costs[at] -= least[at % columns];
  return costs;
}

std::vector<double> costs_by_stake(const std::vector<double>& fixed,
                                   const std::vector<std::vector<double>>& per_unit,
                                   size_t classes) {
  std::vector<double> matrix;
  for (size_t row = 0; row < fixed.size(); row += classes) {
    for (size_t k = 0; k < classes; ++k) matrix.push_back(fixed[row + k]);
    for (const std::vector<double>& costs : per_unit) {
      for (size_t k = 0; k < classes; ++k) matrix.push_back(costs[row + k]);
      for (size_t k = 0; k < classes; ++k) matrix.push_back(-costs[row + k]);
    }
  }
  return matrix;
}

Costs::Costs(const std::vector<double>& matrix, size_t class_count,
             std::vector<double> given_surcharges, Amounts given_amounts)
    : surcharges(std::move(given_surcharges)),
      amounts(std::move(given_amounts)),
      classes(class_count),
      stakes(classes * (1 + 2 * amounts.columns.size())),
      actions(matrix.size() / stakes),
      cost_panels(pack_panels(matrix, stakes)) {
  const std::vector<double> regrets = regrets_of(surcharged(matrix, *this), stakes);
  const bool counts_errors = !has_amounts() && starts_as_zero_one(regrets, classes);
  least_error = counts_errors && actions == classes;
  suits_float = in_float_range(matrix) && in_float_range(regrets);
  greatest_regret = *std::max_element(regrets.begin(), regrets.end());
  regret_panels = Numbers(pack_panels(regrets, stakes));
  std::vector<double> offsets(actions, 0.0);
  if (!least_error) {
    for (size_t a = 0; a < actions; ++a) {
      if (is_dominated(regrets, stakes, a)) offsets[a] = never;
    }
    has_shared_best = shares_a_best_action(regrets, stakes, offsets);
  }
  action_offsets = Numbers(offsets);
  is_short = counts_errors && !least_error && !has_shared_best && classes >= least_short_classes &&
             actions < 2 * classes &&
             std::count(offsets.data(), offsets.data() + classes, never) == 0;
  narrows_few_rows = suits_float && !least_error && !is_short && !has_amounts() &&
                     matrix.size() >= least_narrowed_costs;
  // The copy is otherwise made at its first use, and one row must allocate nothing.
  if (narrows_few_rows) regret_panels.as<float>();
  if (!is_short) return;
  std::vector<double> lines(classes, regrets[1]);
  lines.insert(lines.end(), &regrets[classes * classes], regrets.data() + regrets.size());
  short_panels = Numbers(pack_panels(lines, classes));
}

size_t Costs::best_action(const double* odds, const double* log_odds, double* room) const {
  times_row(regret_panels.as<double>(), odds, stakes, actions, room);
  for (size_t a = 0; a < actions; ++a) room[a] -= action_offsets.as<double>()[a];
  const double* least = std::min_element(room, room + actions);
  const bool is_faint =
      has_shared_best && log_odds != nullptr && *least < least_trusted_regret<double>;
  return is_faint ? best_action_by_logs(log_odds) : static_cast<size_t>(least - room);
}

std::optional<size_t> Costs::best_action_in_float(const double* odds, float* room) const {
  float* regrets = room + classes;
  // Subnormal numbers would slow the product down.
  std::transform(odds, odds + classes, room, [](double odd) {
    return odd < std::numeric_limits<float>::min() ? 0.0F : static_cast<float>(odd);
  });
  kernels().rows32.product({room, 1, classes, 0}, regret_panels.as<float>(),
                           {regrets, 1, actions, 0});
  for (size_t a = 0; a < actions; ++a)
    regrets[a] -= static_cast<float>(action_offsets.as<double>()[a]);
  const float* least = std::min_element(regrets, regrets + actions);
  if (has_shared_best && *least < least_trusted_regret<float>) return std::nullopt;
  return static_cast<size_t>(least - regrets);
}

double Costs::cost(size_t action, size_t stake) const {
  return cost_panels.as<double>()[panel_start(action, stakes) + stake * panel_rows];
}

size_t Costs::best_action_by_logs(const double* log_odds) const {
  size_t best = 0;
  // The least regret is exp(scale) times `least`. Added as logarithms, a huge scale would hide it.
  double scale = -never;
  double least = 1.0;
  for (size_t a = 0; a < actions; ++a) {
    if (action_offsets.as<double>()[a] == never) continue;
    const double* regrets = regret_panels.as<double>() + panel_start(a, stakes);
    double largest = never;
    for (size_t k = 0; k < stakes; ++k) {
      if (regrets[k * panel_rows] > 0.0) largest = std::max(largest, log_odds[k]);
    }
    if (largest == never) return a;
    double sum = 0.0;
    for (size_t k = 0; k < stakes; ++k) {
      if (regrets[k * panel_rows] > 0.0)
        sum += regrets[k * panel_rows] * std::exp(log_odds[k] - largest);
    }
    if (largest - scale < std::log(least) - std::log(sum)) {
      best = a;
      scale = largest;
      least = sum;
    }
  }
  return best;
}

}  // namespace fastbayes::detail
