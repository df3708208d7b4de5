// This file reads the CPU quotas of control groups, in versions 1 and 2, and a thread's affinity.
#include "platform/cpu_limits.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>

#ifdef __linux__
#include <sched.h>
#endif

namespace fastbayes::detail {
namespace {

constexpr double unlimited = std::numeric_limits<int>::max();

// Returns one group's quota in CPUs, rounded up. A group without a quota has "max" in version 2,
// and -1 in version 1.
double group_quota(const std::string& folder) {
  double quota = 0.0;
  double period = 0.0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0.0 && period > 0.0 ? std::ceil(quota / period) : unlimited;
}

}  // namespace

int quota_cpus(const std::string& membership, const std::string& mount) {
  double cpus = unlimited;
  std::ifstream lines(membership);
  std::string hierarchy;
  std::string controllers;
  std::string path;
  while (std::getline(lines, hierarchy, ':') && std::getline(lines, controllers, ':') &&
         std::getline(lines, path)) {
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const std::string root = unified ? mount : mount + "/cpu";
    // Each pass drops the last part of the path, so this visits the group and then its ancestors.
    for (path += '/'; path.find('/') != std::string::npos;) {
      path.erase(path.rfind('/'));
      cpus = std::min(cpus, group_quota(root + path));
    }
  }
  return static_cast<int>(cpus);
}

int container_cpus() {
  static const int cpus = quota_cpus("/proc/self/cgroup", "/sys/fs/cgroup");
  return cpus;
}

int affinity_cpus() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return 0;
}

}  // namespace fastbayes::detail
