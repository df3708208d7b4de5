// These functions walk rows of plain probabilities or likelihoods, on several threads.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "support/aligned.hpp"
#include "support/parallel.hpp"
#include "support/rows.hpp"
#include "support/text.hpp"

namespace fastbayes::detail {

// Calls body(row, values, scratch) for each row, with its values as doubles and `scratch_size`
// numbers of scratch.
template <class Body>
void for_each_row(const MatrixView& rows, std::size_t scratch_size, const Execution& execution,
                  Body body) {
  // A task takes enough rows for about this many operations, by the rough count below.
  constexpr std::size_t task_operations = std::size_t{1} << 22;
  const std::size_t classes = rows.columns();
  const std::size_t row_operations = 16 * classes * (scratch_size + 8);
  const std::size_t task_rows = divide_up(task_operations, row_operations);
  const std::size_t tasks = divide_up(rows.rows(), task_rows);
  const double operations = static_cast<double>(rows.rows()) * static_cast<double>(row_operations);
  run_tasks(tasks, count_workers(execution, tasks, operations), execution, rows.rows(),
            [&](std::size_t task, std::size_t /*worker*/) {
              std::vector<double> values(classes + scratch_size);
              const std::size_t end = std::min(rows.rows(), (task + 1) * task_rows);
              for (std::size_t row = task * task_rows; row < end; ++row) {
                read_row(rows, row, values.data());
                body(row, values.data(), values.data() + classes);
              }
            });
}

// Does the same, but throws unless the values are finite and not negative. `what` names them in the
// error.
template <class Body>
void for_each_probability_row(const MatrixView& rows, const char* what, std::size_t scratch_size,
                              const Execution& execution, Body body) {
  const std::size_t classes = rows.columns();
  for_each_row(rows, scratch_size, execution,
               [&](std::size_t row, double* values, double* scratch) {
                 check_finite_row(values, classes, row);
                 for (std::size_t k = 0; k < classes; ++k) {
                   if (values[k] < 0.0) {
                     fail(what, " cannot be negative, but row ", row, ", column ", k, " is ",
                          values[k], "; if these are logarithms, exponentiate them");
                   }
                 }
                 body(row, values, scratch);
               });
}

}  // namespace fastbayes::detail
