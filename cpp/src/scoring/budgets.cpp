// The search sets one action's surcharge at a time, while it holds the others fixed. It raises them
// until every quota holds, and then lowers each as far as it can.
#include "scoring/budgets.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "support/parallel.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// Raising one surcharge sends rows to the other actions, so the surcharges rise in turn until all
// quotas hold. Two actions that want the same rows could outbid each other by tiny steps. After the
// careful rounds, each step is therefore at least a share of that surcharge's rise so far.
constexpr int careful_rounds = 40;
constexpr int most_rising_rounds = 2000;
constexpr double least_step_share = 0.02;
constexpr int most_falling_rounds = 40;
// With no row to aim between, a surcharge passes the last row by this share of a typical risk.
constexpr double overshoot = 1e-4;

class SurchargeSearch {
 public:
  SurchargeSearch(const BudgetProblem& problem, const Execution& execution)
      : problem_(problem),
        execution_(unreported(execution)),
        actions_(problem.quotas.size()),
        rows_(problem.risks.size() / actions_),
        surcharges_(problem.least_surcharges),
        leads_(rows_) {
    for (const double risk : problem.risks)
      typical_risk_ += std::abs(risk) / static_cast<double>(problem.risks.size());
    if (typical_risk_ == 0.0) typical_risk_ = 1.0;
    for (size_t a = 0; a < actions_; ++a) {
      if (problem.quotas[a] < rows_) limited_.push_back(a);
    }
  }

  // Raises the surcharges of the actions that are over quota. Returns whether all quotas then hold.
  bool rise() {
    if (actions_ == 1) return limited_.empty();
    // Larger steps end only if some action can take all the rows that are left.
    const int rounds = limited_.size() < actions_ ? most_rising_rounds : careful_rounds;
    for (int round = 0; round < rounds; ++round) {
      bool holds = true;
      for (const size_t a : limited_) {
        const Edge edge = edge_of(a);
        if (surcharges_[a] > edge.last_excluded) continue;
        const double risen = surcharges_[a] - problem_.least_surcharges[a];
        const double least_step = round < careful_rounds ? 0.0 : least_step_share * risen;
        surcharges_[a] = std::max(edge.surcharge, surcharges_[a] + least_step);
        holds = false;
      }
      if (holds) return true;
    }
    return false;
  }

  // Takes back what the steps overshot. A lower surcharge only draws rows away from the other
  // actions, so their quotas still hold.
  void fall() {
    for (int round = 0; round < most_falling_rounds; ++round) {
      const std::vector<double> before = surcharges_;
      for (const size_t a : limited_) {
        const Edge edge = edge_of(a);
        const double least = problem_.least_surcharges[a];
        surcharges_[a] =
            least > edge.last_excluded ? least : std::min(surcharges_[a], edge.surcharge);
      }
      if (surcharges_ == before) return;
    }
  }

  const std::vector<double>& surcharges() const { return surcharges_; }

 private:
  struct Edge {
    // This is the lead of the best row that the quota has no room for.
    double last_excluded;
    // This lies halfway from that to the next greater lead, so that no rounding of a risk crosses
    // it.
    double surcharge;
  };

  // A row takes an action only if the action's lead over the others is at least its surcharge.
  void find_leads(size_t action) {
    for (size_t row = 0; row < rows_; ++row) {
      const double* risks = &problem_.risks[row * actions_];
      double rival = std::numeric_limits<double>::infinity();
      for (size_t a = 0; a < actions_; ++a)
        rival = a == action ? rival : std::min(rival, risks[a] + surcharges_[a]);
      leads_[row] =
          rival - risks[action] + problem_.rounding * (std::abs(rival) + std::abs(risks[action]));
    }
  }

  Edge edge_of(size_t action) {
    // This runs as a task only so that the search can be cancelled.
    run_tasks(1, 1, execution_, 1, [&](size_t /*task*/, size_t /*worker*/) { find_leads(action); });
    const auto excluded = leads_.begin() + static_cast<std::ptrdiff_t>(problem_.quotas[action]);
    std::nth_element(leads_.begin(), excluded, leads_.end(), std::greater<>());
    std::optional<double> next;
    for (auto lead = leads_.begin(); lead != excluded; ++lead) {
      if (*lead > *excluded) next = std::min(*lead, next.value_or(*lead));
    }
    const double step =
        next ? (*next - *excluded) / 2 : overshoot * std::max(typical_risk_, std::abs(*excluded));
    return {*excluded, std::max(*excluded + step, std::nextafter(*excluded, HUGE_VAL))};
  }

  const BudgetProblem& problem_;
  const Execution execution_;
  const size_t actions_;
  const size_t rows_;
  // These actions have a quota that is less than all the rows.
  std::vector<size_t> limited_;
  double typical_risk_ = 0.0;
  std::vector<double> surcharges_;
  std::vector<double> leads_;
};

}  // namespace

std::optional<std::vector<double>> find_surcharges(const BudgetProblem& problem,
                                                   const Execution& execution) {
  SurchargeSearch search(problem, execution);
  if (!search.rise()) return std::nullopt;
  search.fall();
  return search.surcharges();
}

size_t quota_of(double share, size_t rows) {
  const auto count = static_cast<double>(rows);
  // The product may round to just below a whole number, as 0.29 times 100 does.
  const double nearest = std::round(share * count);
  return static_cast<size_t>(nearest / count <= share ? nearest : nearest - 1.0);
}

}  // namespace fastbayes::detail
