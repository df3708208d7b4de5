// Starting threads. team.cpp is the only file that knows of OpenMP.
#pragma once

#include <cstddef>
#include <functional>

#include "platform/team_ledger.hpp"

namespace fastbayes::detail {

bool has_openmp();
// How many threads a call gets that asks for this many, or with 0 for the default.
int usable_threads(int asked);

// Calls work(worker) on up to `size` threads, of which the caller is worker 0, and waits for them.
// There are fewer if the system has no more to give. All compute in the caller's floating-point
// modes. `work` must not throw.
void run_team(std::size_t size, const std::function<void(std::size_t)>& work);

// That of the whole process. The child of a fork starts with a clean one.
TeamLedger& team_ledger();
// The processor time that this thread has had. It may stand still for milliseconds, or for good.
TeamLedger::Duration thread_time();

}  // namespace fastbayes::detail
