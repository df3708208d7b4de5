// These functions share tasks among threads, with progress, cancellation and errors that do not
// depend on the threads.
#pragma once

#include <cstddef>
#include <functional>

#include "fastbayes/execution.hpp"

namespace fastbayes::detail {

void check_threads(const Execution& execution);

// Returns the execution for a minor step of a call. The step can be cancelled, but always reports
// that none of `total` is done yet. The result refers to `execution`, which must outlive it.
Execution unreported(const Execution& execution);

// Returns how many threads repay their start, for this many floating-point operations in all. By
// default that is one for a while after teams have lost time, as they do on a busy machine.
std::size_t count_workers(const Execution& execution, std::size_t tasks, double operations);

// Runs body(task, worker) for every task, handing tasks out in increasing order. Progress is
// reported as a share of `units`. If tasks throw, the exception of the lowest one is rethrown, so
// errors do not depend on the threads either.
void run_tasks(std::size_t tasks, std::size_t workers, const Execution& execution,
               std::size_t units, const std::function<void(std::size_t, std::size_t)>& body);

// Reports progress, and throws if the call is cancelled. A task whose length cannot be foreseen
// calls this from time to time.
void checkpoint();

// Returns the execution for a long call made inside a task. That call stays on the task's thread,
// and is cancelled with the task.
Execution within_task();

}  // namespace fastbayes::detail
