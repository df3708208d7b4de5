// This file decides how many threads repay their start, and hands tasks to them from one atomic
// counter. Only the calling thread ever reports progress.
#include "support/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "fastbayes/error.hpp"
#include "platform/team.hpp"
#include "support/text.hpp"

namespace fastbayes::detail {
namespace {

// A worker must get about 10 microseconds of arithmetic, which is several times the cost of
// engaging a thread that is awake.
constexpr double operations_per_worker = 4e5;
// This is about 50 milliseconds of arithmetic. Work this long gains from a team even if its threads
// must share cores.
constexpr double operations_worth_a_wait = 4e9;

// While the caller waits for the other workers, it spins until spinning_time has passed, and yields
// until yielding_time has. After that it sleeps for nap_time between reports.
constexpr std::chrono::microseconds spinning_time{200};
constexpr std::chrono::milliseconds yielding_time{10};
constexpr std::chrono::microseconds nap_time{500};

using Clock = TeamLedger::Clock;

// A TaskQueue holds the state of one call of run_tasks. Worker 0 is the calling thread, which alone
// may report.
class TaskQueue {
 public:
  TaskQueue(std::size_t tasks, const Execution& execution, std::size_t units, bool is_timed)
      : tasks_(tasks), units_(units), execution_(execution), is_timed_(is_timed) {}

  // Returns the processor time that the tasks took, or zero if they were not timed.
  Clock::duration work_time() const { return Clock::duration(work_ticks_); }

  void work(std::size_t worker,
            const std::function<void(std::size_t, std::size_t)>& body) noexcept {
    std::size_t task = 0;
    try {
      const Clock::duration start = is_timed_ ? thread_time() : Clock::duration();
      while (!failed_ && (task = next_++) < tasks_) {
        body(task, worker);
        if (++finished_ < tasks_) checkpoint(worker);
      }
      if (is_timed_) work_ticks_ += (thread_time() - start).count();
      if (worker == 0 && execution_.progress) watch_others();
    } catch (const Abandoned& abandoned) {
      // If this queue was cancelled, its calling thread records the reason. If an enclosing queue
      // was, the exception is recorded here, so that it is rethrown to that queue.
      if (abandoned.queue != this) record_error(task);
    } catch (...) {
      record_error(task);
    }
  }

  void checkpoint(std::size_t worker) {
    if (cancelled_) throw Abandoned{this};
    if (worker != 0) return;
    try {
      report(units_ * finished_ / tasks_);
    } catch (...) {
      cancelled_ = true;
      throw;
    }
  }

  void finish() const {
    if (error_) std::rethrow_exception(error_);
    report(units_);
  }

 private:
  // A checkpoint throws this to unwind a task once its queue is cancelled.
  struct Abandoned {
    const TaskQueue* queue;
  };

  void record_error(std::size_t task) noexcept {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!error_ || task < failed_task_) {
      error_ = std::current_exception();
      failed_task_ = task;
    }
    failed_ = true;
  }

  void report(std::size_t done) const {
    if (execution_.progress && !execution_.progress(done, units_)) throw Cancelled();
  }

  // Waits for the other workers. The last tasks usually end at once, but one that does not must
  // still be cancellable.
  void watch_others() {
    if (finished_ == tasks_) return;
    const Clock::time_point start = Clock::now();
    while (!failed_ && finished_ < tasks_) {
      const Clock::duration waited = Clock::now() - start;
      // On a busy machine, to yield is to lose the core for a whole time slice.
      if (waited < spinning_time) continue;
      if (waited < yielding_time) {
        std::this_thread::yield();
      } else {
        checkpoint(0);
        std::this_thread::sleep_for(nap_time);
      }
    }
  }

  const std::size_t tasks_;
  const std::size_t units_;
  const Execution& execution_;
  const bool is_timed_;
  std::atomic<Clock::rep> work_ticks_{0};
  std::atomic<std::size_t> next_{0};
  std::atomic<std::size_t> finished_{0};
  std::atomic<bool> failed_{false};
  std::atomic<bool> cancelled_{false};
  std::mutex mutex_;
  std::exception_ptr error_;
  std::size_t failed_task_ = 0;
};

// A Member names the innermost queue that a thread works for.
struct Member {
  TaskQueue* queue = nullptr;
  std::size_t worker = 0;
};
thread_local Member member;

}  // namespace

void check_threads(const Execution& execution) {
  if (execution.threads < 0) fail("threads must be positive, or 0 for the default");
}

Execution unreported(const Execution& execution) {
  if (!execution.progress) return execution;
  return {execution.threads, [&execution](std::size_t /*done*/, std::size_t total) {
            return execution.progress(0, total);
          }};
}

std::size_t count_workers(const Execution& execution, std::size_t tasks, double operations) {
  check_threads(execution);
  const auto worthwhile = static_cast<std::size_t>(
      std::min(static_cast<double>(tasks), operations / operations_per_worker));
  if (worthwhile < 2) return 1;
  // Only the default count gives way to the ledger. A count that the call names is kept to.
  if (execution.threads == 0 && operations < operations_worth_a_wait &&
      team_ledger().is_resting(Clock::now())) {
    return 1;
  }
  return std::min(worthwhile, static_cast<std::size_t>(usable_threads(execution.threads)));
}

void run_tasks(std::size_t tasks, std::size_t workers, const Execution& execution,
               std::size_t units, const std::function<void(std::size_t, std::size_t)>& body) {
  const bool is_timed = workers > 1 && execution.threads == 0;
  const Clock::time_point start = is_timed ? Clock::now() : Clock::time_point();
  TaskQueue queue(tasks, execution, units, is_timed);
  run_team(workers, [&](std::size_t worker) noexcept {
    const Member outer = std::exchange(member, {&queue, worker});
    queue.work(worker, body);
    member = outer;
  });
  // A clock that is too coarse to see the work says nothing about it.
  if (queue.work_time() > Clock::duration::zero()) {
    const Clock::time_point end = Clock::now();
    team_ledger().enter(end, end - start, queue.work_time());
  }
  queue.finish();
}

void checkpoint() {
  if (member.queue != nullptr) member.queue->checkpoint(member.worker);
}

Execution within_task() {
  return {1, [outer = member](std::size_t /*done*/, std::size_t /*total*/) {
            outer.queue->checkpoint(outer.worker);
            return true;
          }};
}

}  // namespace fastbayes::detail
