// These functions run work on a *team* of threads. team.cpp is the only file that knows of OpenMP.
#pragma once

#include <cstddef>
#include <functional>

#include "platform/team_ledger.hpp"

namespace fastbayes::detail {

bool has_openmp();
// Returns how many threads a call gets if it asks for this many. Asking for 0 gives the default.
int usable_threads(int asked);

// Calls work(worker) on up to `size` threads, of which the caller is worker 0, and waits for them.
// There are fewer if the system has no more to give. All compute in the caller's floating-point
// modes. `work` must not throw.
void run_team(std::size_t size, const std::function<void(std::size_t)>& work);

// Returns the ledger of the whole process. The child of a fork starts with a clean one.
TeamLedger& team_ledger();
// Returns the processor time that this thread has had. On some systems that clock stands still for
// milliseconds, or for good.
TeamLedger::Duration thread_time();

}  // namespace fastbayes::detail
