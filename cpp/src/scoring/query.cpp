#include "scoring/query.hpp"

#include <algorithm>
#include <memory>
#include <vector>

#include "scoring/incomplete_rows.hpp"
#include "scoring/row_scorer.hpp"
#include "scoring/shortcut.hpp"
#include "scoring/tile_scorer.hpp"
#include "support/parallel.hpp"
#include "support/rows.hpp"
#include "support/text.hpp"

namespace fastbayes::detail {
namespace {

// From a few microseconds, to share the work of a modest batch evenly, to about 5 ms, to answer a
// cancellation promptly.
constexpr double least_task_operations = 1e5;
constexpr double most_task_operations = 2e8;
constexpr double tasks_wanted = 128;

void check_shapes(const Query& query) {
  const std::size_t d = query.densities().features;
  if (query.rows.columns() != d) {
    fail("the rows have ", counted(static_cast<double>(query.rows.columns()), "feature"),
         ", but the model has ", d);
  }
  check_output(query.reals, query.rows.rows(), query.width());
  if (query.gives_indices()) {
    check_output(query.indices, query.rows.rows(),
                 query.rule != nullptr ? query.rule->actions.size() : query.densities().classes);
  }
}

bool suits_float(const Query& query) {
  return query.rows.type() == ScalarType::float32 && query.quantity != Quantity::projection &&
         (query.width() == 0 || query.reals.single) && query.method<float>() &&
         (query.rule == nullptr || !query.rule->costs || query.rule->costs->suits_float) &&
         (!query.finds_outliers() || query.densities().narrow_methods.distances);
}

// Tasks depend on the shape alone, never on the threads.
template <class Scorer>
void answer_in_tiles(const Query& query, const Execution& execution) {
  const std::size_t rows = query.rows.rows();
  const TileShape shape = Scorer::shape_for(query);
  const double operations = shape.row_operations * static_cast<double>(rows);
  const double task_operations =
      std::clamp(operations / tasks_wanted, least_task_operations, most_task_operations);
  const std::size_t task_rows =
      round_up(static_cast<std::size_t>(task_operations / shape.row_operations) + 1, shape.rows);
  const std::size_t tasks = divide_up(rows, task_rows);
  const std::size_t workers = count_workers(execution, tasks, operations);

  std::vector<std::unique_ptr<Scorer>> scorers(workers);
  run_tasks(tasks, workers, execution, rows, [&](std::size_t task, std::size_t worker) {
    if (!scorers[worker]) scorers[worker] = std::make_unique<Scorer>(query, shape);
    const std::size_t first = task * task_rows;
    scorers[worker]->score(first, std::min(rows, first + task_rows));
  });
}

template <class T>
void answer_in(const Query& query, const Execution& execution) {
  if (Shortcut<T>::applies_to(query)) {
    answer_in_tiles<Shortcut<T>>(query, execution);
  } else {
    answer_in_tiles<TileScorer<T>>(query, execution);
  }
}

}  // namespace

std::size_t Query::width() const {
  switch (quantity) {
    case Quantity::decision: return 0;
    case Quantity::log_evidence:
    case Quantity::nearest:
    case Quantity::log_ratio: return 1;
    case Quantity::risk: return rule->costed_actions;
    case Quantity::projection: return components;
    default: return densities().classes;
  }
}

void answer(const Query& query, const Execution& execution) {
  check_shapes(query);
  check_threads(execution);
  if (query.rows.rows() == 1) {
    if (!score_row(query, 0)) answer_incomplete(query, {0});
  } else if (suits_float(query)) {
    answer_in<float>(query, execution);
  } else {
    answer_in<double>(query, execution);
  }
}

}  // namespace fastbayes::detail
