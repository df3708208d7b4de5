// Shares tasks among threads, with progress, cancellation and errors that do not depend on them.
#pragma once

#include <cstddef>
#include <functional>

#include "fastbayes/execution.hpp"

namespace fastbayes::detail {

void check_threads(const Execution& execution);

// For a minor step of a call: it can be cancelled, and reports that none of `total` is done yet.
Execution unreported(const Execution& execution);

// How many threads repay their start, for this many floating-point operations in all. By default
// that is one for a while after teams have lost time, as they do on a busy machine.
std::size_t count_workers(const Execution& execution, std::size_t tasks, double operations);

// Runs body(task, worker) for every task, handing tasks out in increasing order. Progress is
// reported as a share of `units`. If tasks throw, the exception of the lowest one is rethrown, so
// errors do not depend on the threads either.
void run_tasks(std::size_t tasks, std::size_t workers, const Execution& execution,
               std::size_t units, const std::function<void(std::size_t, std::size_t)>& body);

// For a task whose length cannot be foreseen: reports progress, and throws if the call is
// cancelled.
void checkpoint();

// For a long call made inside a task: it stays on that thread, and is cancelled with the task.
Execution within_task();

}  // namespace fastbayes::detail
