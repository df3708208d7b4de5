// Tests that calls stay on their own thread after teams of threads have lost time.
#include <gtest/gtest.h>

#include <thread>

#include "platform/team.hpp"
#include "support/parallel.hpp"

namespace fastbayes::detail {
namespace {

using namespace std::chrono_literals;

constexpr TeamLedger::Clock::time_point some_time(1h);

TEST(TeamLedger, ALossIsFollowedByARestInProportion) {
  TeamLedger ledger;
  EXPECT_FALSE(ledger.is_resting(some_time));
  ledger.enter(some_time, 3ms, 1ms);
  EXPECT_TRUE(ledger.is_resting(some_time + 63ms));
  EXPECT_FALSE(ledger.is_resting(some_time + 64ms));
}

TEST(TeamLedger, NoRestIsOverASecond) {
  TeamLedger ledger;
  ledger.enter(some_time, 10min, 1ms);
  EXPECT_TRUE(ledger.is_resting(some_time + 999ms));
  EXPECT_FALSE(ledger.is_resting(some_time + 1s));
}

TEST(TeamLedger, GainsPayForOneDelayButNotForMany) {
  TeamLedger ledger;
  ledger.enter(some_time, 10s, 20s);
  ledger.enter(some_time, 5ms, 1ms);
  EXPECT_FALSE(ledger.is_resting(some_time));
  ledger.enter(some_time, 5ms, 1ms);
  EXPECT_TRUE(ledger.is_resting(some_time));
}

TEST(TeamLedger, OnlyShortCallsWithTheDefaultThreadsRest) {
  const auto usual = std::min<std::size_t>(static_cast<std::size_t>(usable_threads(0)), 8);
  team_ledger().clear();
  EXPECT_EQ(count_workers({}, 8, 1e7), usual);
  team_ledger().enter(TeamLedger::Clock::now() + 1h, 1s, 0s);
  EXPECT_EQ(count_workers({}, 8, 1e7), 1U);
  EXPECT_EQ(count_workers({}, 8, 1e12), usual);
  EXPECT_EQ(count_workers({3}, 8, 1e7), has_openmp() ? 3U : 1U);
  team_ledger().clear();
}

#ifdef __linux__
TEST(TeamLedger, ATeamThatWaitsIsEntered) {
  const auto rests_after = [](const Execution& execution) {
    team_ledger().clear();
    const TeamLedger::Clock::time_point start = TeamLedger::Clock::now();
    // A thread that sleeps has no processor, just like one that waits for a core.
    run_tasks(2, 2, execution, 2, [](std::size_t task, std::size_t /*worker*/) {
      if (task == 1) std::this_thread::sleep_for(200ms);
    });
    return team_ledger().is_resting(start);
  };
  EXPECT_TRUE(rests_after({}));
  EXPECT_FALSE(rests_after({2}));
}
#endif

}  // namespace
}  // namespace fastbayes::detail
