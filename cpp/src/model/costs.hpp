// Packs a loss matrix for choosing among its actions.
//
// An action's risk is a sum of costs times *stakes*. Under a fixed loss the stakes are the classes'
// odds. Each amount x that the costs grow with adds two more for each class: its odds times
// max(x, 0), and its odds times max(-x, 0). No stake is negative, so all that holds for a fixed
// loss, such as dominance and the bounds on rounding, holds for these costs too.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "model/amounts.hpp"
#include "model/whitening.hpp"
#include "support/numbers.hpp"

namespace fastbayes::detail {

// Subtracts each column's least cost from that column. The matrix is row-major.
std::vector<double> regrets_of(std::vector<double> costs, std::size_t columns);

// Joins a fixed loss and the costs per unit of each amount into a matrix with a column for each
// stake. All are row-major, with a row for each action.
std::vector<double> costs_by_stake(const std::vector<double>& fixed,
                                   const std::vector<std::vector<double>>& per_unit,
                                   std::size_t classes);

struct Costs {
  // The matrix is row-major, with a row for each action and a column for each stake. The surcharges
  // are empty, or one for each action.
  Costs(const std::vector<double>& matrix, std::size_t class_count,
        std::vector<double> given_surcharges = {}, Amounts given_amounts = {});

  // Returns the action of least risk. `odds` are the stakes, up to a common factor. Their
  // logarithms, which may be null, decide where they underflow. `room` must hold actions + 3
  // numbers.
  std::size_t best_action(const double* odds, const double* log_odds, double* room) const;
  // Finds the best action from a float32 product, which reads half the bytes. Returns nothing if
  // underflow may have hidden it. This needs narrows_few_rows, and `room` must hold classes +
  // actions + 3 numbers.
  std::optional<std::size_t> best_action_in_float(const double* odds, float* room) const;
  double cost(std::size_t action, std::size_t stake) const;
  bool has_amounts() const { return stakes != classes; }

  std::vector<double> surcharges;
  Amounts amounts;
  std::size_t classes;
  std::size_t stakes;
  std::size_t actions;
  // This tells whether action k is best exactly where class k is most probable.
  bool least_error;
  bool suits_float;
  // This tells whether the loss is large enough that even one float32 row is weighed in float32.
  bool narrows_few_rows = false;
  Numbers cost_panels;
  // Regrets are the costs and surcharges, less the least of those for each stake. They rank the
  // actions, and have no common term to round by.
  Numbers regret_panels;
  // An action's offset is 0, or minus infinity if another matches it in every class and beats it in
  // some.
  Numbers action_offsets;
  double greatest_regret = 0.0;
  // This tells whether some class has several best actions, which only the unlikely classes then
  // tell apart.
  bool has_shared_best = false;
  // A loss is short if there are many classes, the first actions are those of least error, and a
  // few more follow, such as a reject. Only the most probable class then competes with those few.
  // The first row of `short_panels` repeats the cost of an error, and the others are the regrets of
  // the few.
  bool is_short = false;
  Numbers short_panels;

  std::size_t short_lines() const { return 1 + actions - classes; }
  // Returns the best action of a short loss. `regrets` are short_panels times the odds of all
  // classes but the winner, whose odds are 1.
  template <class T>
  std::size_t best_short_action(std::size_t winner, const T* regrets, std::size_t stride) const {
    std::size_t best = winner;
    T least = regrets[0];
    for (std::size_t line = 1; line < short_lines(); ++line) {
      const T regret = regrets[line * stride] - action_offsets.as<T>()[classes + line - 1] +
                       short_panels.as<T>()[panel_start(line, classes) + winner * panel_rows];
      best = regret < least ? classes + line - 1 : best;
      least = regret < least ? regret : least;
    }
    return best;
  }

 private:
  std::size_t best_action_by_logs(const double* log_odds) const;
};

}  // namespace fastbayes::detail
