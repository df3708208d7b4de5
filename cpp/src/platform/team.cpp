// This file runs a team on OpenMP's pool, and on threads of its own where a fork or a limit on
// threads makes that pool unsafe. Without OpenMP, the caller works alone.
#include "platform/team.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <ctime>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "platform/compiler.hpp"
#include "platform/cpu_limits.hpp"
#include "platform/float_modes.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

#if defined(_OPENMP) && !defined(_WIN32)
#include <pthread.h>

// This function's address is null unless LLVM's runtime is loaded.
extern "C" FASTBAYES_WEAK int kmp_get_blocktime();  // NOLINT(readability-redundant-declaration)
#endif

namespace fastbayes::detail {

TeamLedger& team_ledger() {
  static TeamLedger ledger;
  return ledger;
}

TeamLedger::Duration thread_time() {
  timespec time{};
#ifdef CLOCK_THREAD_CPUTIME_ID
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
#endif
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

#ifdef _OPENMP
namespace {

using Work = std::function<void(std::size_t)>;

// No team is larger than this, whatever is asked for.
constexpr int most_threads = 1024;

// This is true if OpenMP's record of its pool is that of a parent process, whose threads are not
// here.
std::atomic<bool> pool_is_stale{false};
// This is the largest team that the system has had room for. OpenMP keeps a pool for each calling
// thread, so each has a figure of its own.
thread_local std::size_t proven_size = 1;

// GNU's pool is dismissed before a fork, and parent and child then each start a new one. LLVM's
// runtime, which conda gives to GCC's programs too, ignores that and looks after itself, unless
// told not to, as scikit-learn tells it. A harder dismissal would pull its pool from under the
// parent's other threads, so the child then does without.
struct Runtime {
  int threads_at_load = omp_get_max_threads();
  bool set_by_environment = std::getenv("OMP_NUM_THREADS") != nullptr;

#ifndef _WIN32
  Runtime() noexcept { pthread_atfork(before_fork, nullptr, in_child); }

  static void before_fork() {
#if FASTBAYES_GNU_OPENMP
    omp_pause_resource_all(omp_pause_soft);
#endif
    proven_size = 1;
  }
  static void in_child() {
    team_ledger().clear();
    if (kmp_get_blocktime != nullptr && std::getenv("KMP_INIT_AT_FORK") != nullptr) {
      pool_is_stale = true;
    }
  }
#endif
};

const Runtime runtime;

// Runs the work on the caller and on up to size - 1 new threads. Returns how many took part.
std::size_t run_on_new_threads(std::size_t size, const Work& work) {
  std::vector<std::thread> threads;
  threads.reserve(size);
  try {
    while (threads.size() + 1 < size) threads.emplace_back(work, threads.size() + 1);
  } catch (const std::exception&) {
    // Those that did start share the work.
  }
  work(0);
  for (std::thread& thread : threads) thread.join();
  return threads.size() + 1;
}

// OpenMP ends the process when it cannot start a thread, so this tries first. It tries twice the
// number, since a thread that has just ended may still count against the limit.
bool has_room_for(std::size_t size) {
  if (size <= proven_size) return true;
  const std::size_t wanted = 2 * size - 1;
  // The gate keeps every new thread alive until the caller has tried to start them all.
  std::mutex gate;
  gate.lock();
  const std::size_t started = run_on_new_threads(wanted, [&](std::size_t worker) {
    if (worker != 0) gate.lock();
    gate.unlock();
  });
  if (started == wanted) proven_size = size;
  return started == wanted;
}

// LLVM's runtime counts the CPUs only once. But where OpenMP binds each thread to a CPU, the
// caller's own affinity says nothing of the others.
int available_cpus() {
  const int allowed = omp_get_proc_bind() == omp_proc_bind_false ? affinity_cpus() : 0;
  return std::min(allowed > 0 ? allowed : omp_get_num_procs(), container_cpus());
}

}  // namespace

bool has_openmp() { return true; }

int usable_threads(int asked) {
  if (omp_in_parallel() != 0) return 1;
  if (asked > 0) return std::min(asked, most_threads);
  // A count that someone chose, by OMP_NUM_THREADS or threadpoolctl, stands as it is. OpenMP's own
  // default knows neither a container's quota nor a later change of affinity.
  const int current = omp_get_max_threads();
  const bool chosen = runtime.set_by_environment || current != runtime.threads_at_load;
  return std::min(current, chosen ? most_threads : available_cpus());
}

void run_team(std::size_t size, const Work& work) {
  if (size < 2) return work(0);
  const FloatModes callers;
  const Work in_callers_modes = [&](std::size_t worker) {
    const FloatModes own;
    callers.restore();
    work(worker);
    own.restore();
  };
  if (pool_is_stale || !has_room_for(size)) {
    run_on_new_threads(size, in_callers_modes);
    return;
  }
#pragma omp parallel num_threads(static_cast <int>(size))
  in_callers_modes(static_cast<std::size_t>(omp_get_thread_num()));
}

#else

bool has_openmp() { return false; }
int usable_threads(int /*asked*/) { return 1; }
void run_team(std::size_t /*size*/, const std::function<void(std::size_t)>& work) { work(0); }

#endif

}  // namespace fastbayes::detail
