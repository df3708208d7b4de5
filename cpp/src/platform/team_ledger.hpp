// A TeamLedger notices when threads lose time, as they do on a machine whose cores are taken.
// OpenMP makes the caller wait for every thread of a team, and one that has no core may come
// milliseconds late.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>

namespace fastbayes::detail {

// Threads may share one. They may then lose each other's entries, which costs only a little speed.
class TeamLedger {
 public:
  using Clock = std::chrono::steady_clock;
  using Duration = Clock::duration;

  // Returns whether calls should stay on their own thread for now.
  bool is_resting(Clock::time_point now) const { return now < rest_ends_.load(); }

  // Enters a team that has just ended, with the time that it took and the processor time of all
  // its tasks, which one thread would have needed.
  void enter(Clock::time_point now, Duration taken, Duration work) {
    const Duration balance = savings_.load() + (work - taken);
    savings_ = std::clamp(balance, Duration::zero(), most_savings);
    if (balance < Duration::zero())
      rest_ends_ = now + std::min(-balance * rest_per_loss, most_rest);
  }

  void clear() {
    savings_ = Duration::zero();
    rest_ends_ = Clock::time_point();
  }

 private:
  // Savings of a few of the scheduler's time slices let an idle machine pass over a rare delay.
  static constexpr Duration most_savings = std::chrono::milliseconds(5);
  // A rest is this many times as long as the loss, so the teams that are tried in vain take about a
  // thirtieth of the time.
  static constexpr int rest_per_loss = 32;
  static constexpr Duration most_rest = std::chrono::seconds(1);

  std::atomic<Duration> savings_{Duration::zero()};
  std::atomic<Clock::time_point> rest_ends_{Clock::time_point()};
};

}  // namespace fastbayes::detail
