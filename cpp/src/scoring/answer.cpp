// Many rows go through tiles or the shortcut, and a few go down the row path. Each way hands back
// the rows that it cannot settle, and this file passes those to the next, surer way.
#include "scoring/answer.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "model/encode.hpp"
#include "scoring/filled_scores.hpp"
#include "scoring/plan.hpp"
#include "scoring/raw_rows.hpp"
#include "scoring/row_inputs.hpp"
#include "scoring/row_scorer.hpp"
#include "scoring/shortcut/shortcut.hpp"
#include "scoring/tile_scorer.hpp"
#include "scoring/work.hpp"
#include "support/parallel.hpp"
#include "support/rows.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;
using RowNumbers = std::vector<size_t>;

// A batch is cut into about tasks_wanted tasks, so that threads share it evenly. A task takes at
// least a few microseconds, and at most about 5 ms, so that a cancellation is answered promptly.
constexpr double least_task_operations = 1e5;
constexpr double most_task_operations = 2e8;
constexpr double tasks_wanted = 128;

inline bool is_encoded(const Query& query) {
  return query.model != nullptr && query.model->encoder != nullptr;
}

inline void check_shapes(const Query& query, const Batch& batch) {
  if (is_encoded(query)) {
    check_columns(*query.model->encoder, batch.rows);
  } else {
    check_width(batch.rows, query.features());
  }
  check_output(batch.reals, batch.rows.rows(), query.width());
  if (query.needs().gives_index) {
    check_output(batch.indices, batch.rows.rows() * std::max<size_t>(query.width(), 1),
                 query.policy != nullptr ? query.policy->action_count() : query.classes());
  }
}

// Scores each of the rows in float64, and returns those that it cannot because they have gaps. The
// length of this work cannot be foreseen, so it calls checkpoint() now and then. A batch of one row
// belongs to no task, and so has no checkpoints.
RowNumbers score_one_by_one(const Query& query, const Batch& batch, const RowNumbers& rows) {
  const Plan<double> plan(query);
  // Fewer would answer a cancellation sooner, and spend more of the time on checkpoints.
  constexpr size_t products_per_checkpoint = size_t{1} << 20;
  // A far row takes the differences, whatever the plan's method.
  const Method slowest = plan.method == Method::stored ? Method::stored : Method::differences;
  const size_t per_checkpoint = 1 + products_per_checkpoint / products_per_row(query, slowest);
  if (query.trace != nullptr) query.trace->one_by_one += rows.size();
  RowNumbers incomplete;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (!score_row(query, plan, batch, rows[i])) incomplete.push_back(rows[i]);
    if ((i + 1) % per_checkpoint == 0 && batch.rows.rows() > 1) checkpoint();
  }
  return incomplete;
}

// Scores rows with gaps by the marginal model of each pattern. Even a pattern's only row goes
// through a tile, or else its bits would depend on whether a neighbour shared its pattern.
void score_incomplete(const Query& query, const Batch& batch, const RowNumbers& rows) {
  std::map<std::vector<size_t>, RowNumbers> rows_by_pattern;
  std::vector<double> x(query.features());
  std::vector<size_t> missing;
  for (const size_t row : rows) {
    read_row(batch.rows, row, x.data());
    missing.clear();
    for (size_t j = 0; j < x.size(); ++j) {
      if (query.policy->is_missing(x[j])) missing.push_back(j);
    }
    rows_by_pattern[missing].push_back(row);
  }
  Gathered gathered;
  for (const auto& [pattern, its_rows] : rows_by_pattern) {
    const Marginal marginal = query.marginals->get(*query.model, *query.policy, pattern);
    Query filled = query;
    filled.model = marginal.model.get();
    filled.policy = &marginal.policy;
    const Plan<double> plan(filled);
    const Batch& part = gathered.gather_without(batch, its_rows, pattern);
    RowNumbers far;
    TileScorer<double>(filled, plan, part).score(part, 0, its_rows.size(), far);
    score_one_by_one(filled, part, far);
    gathered.scatter(batch);
    if (batch.rows.rows() > 1) checkpoint();
  }
}

// Scores rows with gaps by the whole model. Returns the rows that it leaves unsettled, in order.
RowNumbers score_by_filling(const Query& query, const Batch& batch, const RowNumbers& rows) {
  const Plan<double> plan(query);
  // The rows are filled in a step at a time. A longer step brings more equal patterns together, but
  // takes more memory and answers a cancellation later. The shortest fills any float64 strip.
  constexpr size_t products_per_step = size_t{1} << 22;
  constexpr size_t least_step_rows = 24;
  constexpr size_t most_step_rows = 480;
  const size_t step = std::clamp(products_per_step / products_per_row(query, Method::differences),
                                 least_step_rows, most_step_rows);
  GapFiller filler(query);
  const size_t tile_rows = TileScorer<double>::shape_for(query, plan, batch.rows.rows()).rows;
  TileScorer<double> scorer(query, plan, batch,
                            std::make_unique<FilledScores>(query, plan, tile_rows, filler));
  Gathered gathered;
  RowNumbers left;
  for (size_t first = 0; first < rows.size(); first += step) {
    filler.take(batch, {&rows[first], std::min(step, rows.size() - first)}, left);
    const Span<const size_t> taken = filler.rows();
    if (taken.empty()) continue;
    RowNumbers unsettled;
    scorer.score(gathered.with_outputs(batch, taken, filler.values()), 0, taken.size(), unsettled);
    gathered.scatter(batch);
    for (const size_t place : unsettled) left.push_back(taken[place]);
    if (batch.rows.rows() > 1) checkpoint();
  }
  std::sort(left.begin(), left.end());
  return left;
}

// Scores the rows that a faster way could not settle. Each step passes on those that it cannot.
void score_deferred(const Query& query, const Batch& batch, RowNumbers rows) {
  if (!rows.empty() && suits_filling(query)) rows = score_by_filling(query, batch, rows);
  if (!rows.empty()) rows = score_one_by_one(query, batch, rows);
  if (!rows.empty()) score_incomplete(query, batch, rows);
}

// Answers for the only row of a batch in the surest way. The row may be far, bad, incomplete or
// stored. No list of rows is allocated unless it is incomplete.
void answer_lone_row(const Query& query, const Batch& batch) {
  if (!score_row(query, Plan<double>(query), batch, 0)) score_deferred(query, batch, {0});
}

// Cuts the batch into tasks, and gives each thread a scorer of its own. A row's bits do not depend
// on its tile or its task, so the cuts may suit the threads.
template <class MakeScorer>
void score_in_tasks(const Query& query, const Batch& batch, TileShape shape,
                    const Execution& execution, MakeScorer make_scorer) {
  const size_t rows = batch.rows.rows();
  const double operations = shape.row_operations * static_cast<double>(rows);
  const double task_operations =
      std::clamp(operations / tasks_wanted, least_task_operations, most_task_operations);
  const size_t workers = count_workers(execution, divide_up(rows, shape.least_rows), operations);
  // A task is whole tiles, unless those would leave a thread idle.
  const size_t task_rows = std::min(
      round_up(static_cast<size_t>(task_operations / shape.row_operations) + 1, shape.rows),
      round_up(divide_up(std::max<size_t>(rows, 1), workers), shape.least_rows));
  const size_t tasks = divide_up(rows, task_rows);

  std::vector<decltype(make_scorer())> scorers(workers);
  run_tasks(tasks, workers, execution, rows, [&](size_t task, size_t worker) {
    if (!scorers[worker]) scorers[worker] = make_scorer();
    const size_t first = task * task_rows;
    RowNumbers deferred;
    scorers[worker]->score(batch, first, std::min(rows, first + task_rows), deferred);
    score_deferred(query, batch, std::move(deferred));
  });
}

void note_route(const Query& query, Precision precision, Method method) {
  if (query.trace == nullptr) return;
  query.trace->in_float32 = precision == Precision::float32;
  query.trace->method = method;
}

template <class T>
void answer_in_tiles(const Query& query, const Batch& batch, const Execution& execution) {
  const Plan<T> plan(query);
  note_route(query, precision_of<T>, plan.method);
  if (const std::optional<ErrorBound> bound = shortcut_bound(query, plan, batch.rows)) {
    score_in_tasks(query, batch, Shortcut<T>::shape_for(query, plan, batch.rows), execution,
                   [&] { return std::make_unique<Shortcut<T>>(query, plan, batch, *bound); });
  } else {
    score_in_tasks(query, batch, TileScorer<T>::shape_for(query, plan, batch.rows.rows()),
                   execution, [&] { return std::make_unique<TileScorer<T>>(query, plan, batch); });
  }
}

template <class T>
void answer_few_rows(const Query& query, const Batch& batch, const Execution& execution) {
  const Plan<double> plan(query, precision_of<T>);
  note_route(query, precision_of<T>, plan.method);
  const size_t rows = batch.rows.rows();
  if (rows == 1) {
    if (score_few_rows<T>(query, plan, batch, 0, 1) != 0) answer_lone_row(query, batch);
    return;
  }
  const auto score_part = [&](size_t first, size_t count) {
    const std::uint64_t unsettled = score_few_rows<T>(query, plan, batch, first, count);
    if (unsettled == 0) return;
    RowNumbers deferred;
    for (size_t i = 0; i < count; ++i) {
      if ((unsettled >> i & 1) != 0) deferred.push_back(first + i);
    }
    score_deferred(query, batch, std::move(deferred));
  };
  // A row's bits do not depend on its part, so the parts may be cut to suit the threads.
  const auto operations = static_cast<double>(2 * rows * products_per_row(query, plan.method));
  const size_t workers = count_workers(execution, rows, operations);
  const size_t parts =
      std::clamp(static_cast<size_t>(operations / most_task_operations), workers, rows);
  if (parts == 1 && !execution.progress) return score_part(0, rows);
  run_tasks(parts, workers, execution, rows, [&](size_t part, size_t /*worker*/) {
    const size_t first = part * rows / parts;
    score_part(first, (part + 1) * rows / parts - first);
  });
}

template <class T>
void answer_in(const Query& query, const Batch& batch, const Execution& execution) {
  switch (path_for<T>(query, batch.rows.rows())) {
    case ScoringPath::tiles: return answer_in_tiles<T>(query, batch, execution);
    case ScoringPath::row_path: return answer_few_rows<T>(query, batch, execution);
    case ScoringPath::row_path_in_float64: return answer_few_rows<double>(query, batch, execution);
    case ScoringPath::lone_stored_row: return answer_lone_row(query, batch);
  }
}

// Answers for rows that need no encoding, or have had it.
inline void answer_features(const Query& query, const Batch& batch, const Execution& execution) {
  (suits_float(query, batch) ? answer_in<float> : answer_in<double>)(query, batch, execution);
}

inline void answer_checked(const Query& query, const Batch& batch, const Execution& execution) {
  if (is_encoded(query)) return answer_raw_rows(query, batch, execution, answer_features);
  answer_features(query, batch, execution);
}

// Answers for rows that bring their own priors, costs or amounts. Only these rows pay for a copy of
// the query and the batch.
void answer_with_inputs(Query query, Batch batch, const Execution& execution) {
  check_input_shapes(query, batch);
  query.row_priors = batch.inputs->priors.has_value();
  query.row_costs = batch.inputs->costs.has_value();
  if (query.reads_amounts()) batch.given_rows = &batch.rows;
  answer_checked(query, batch, execution);
}

}  // namespace

void answer(const Query& query, const Batch& batch, const Execution& execution) {
  check_shapes(query, batch);
  check_threads(execution);
  if (batch.inputs->priors || batch.inputs->costs || query.reads_amounts())
    return answer_with_inputs(query, batch, execution);
  answer_checked(query, batch, execution);
}

void answer_stored(Quantity quantity, const std::vector<double>& priors, const Policy* policy,
                   const Batch& batch, const Execution& execution) {
  Aligned<double> logs(priors.size());
  std::transform(priors.begin(), priors.end(), logs.begin(),
                 [](double prior) { return std::log(prior); });
  const Numbers log_priors(std::move(logs));
  Query query{quantity, nullptr, policy};
  query.log_priors = &log_priors;
  query.stored_classes = priors.size();
  answer(query, batch, execution);
}

}  // namespace fastbayes::detail
