// These functions find how many CPUs Linux lets a process use.
#pragma once

#include <string>

namespace fastbayes::detail {

// Returns the tightest quota, rounded up, of the control groups that `membership` (a
// /proc/PID/cgroup) names and of their ancestors under `mount`. Without any quota it returns the
// largest int.
int quota_cpus(const std::string& membership, const std::string& mount);

// Returns quota_cpus for this process, which is read only once.
int container_cpus();

// Returns how many CPUs the calling thread may run on now, or 0 if the system does not say.
int affinity_cpus();

}  // namespace fastbayes::detail
