// How many CPUs Linux lets a process use.
#pragma once

#include <string>

namespace fastbayes::detail {

// The tightest quota, rounded up, of the control groups that `membership` (a /proc/PID/cgroup)
// names and of their ancestors under `mount`. The largest int if there is none.
int quota_cpus(const std::string& membership, const std::string& mount);

// This process's, read once.
int container_cpus();

// How many the calling thread may run on now, or 0 if the system does not say.
int affinity_cpus();

}  // namespace fastbayes::detail
