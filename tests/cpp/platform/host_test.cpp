// Tests life inside another program: progress, cancelling, its threads and its rounding mode.
#include <gtest/gtest.h>

#include <algorithm>
#include <cfenv>
#include <filesystem>
#include <fstream>
#include <limits>
#include <random>
#include <string>
#include <thread>

#include "platform/cpu_limits.hpp"
#include "samples.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace {

namespace fb = fastbayes;
namespace fs = std::filesystem;
using std::size_t;

TEST(Host, ProgressIsReportedOnTheCallingThread) {
  const samples::Table data = samples::table(50000, 8, 3);
  const fb::Model model = fb::fit(data.rows(), data.labels);
  std::vector<int> out(50000);
  for (const int threads : {1, 3}) {
    std::vector<size_t> reports;
    const auto progress = [&, caller = std::this_thread::get_id()](size_t done, size_t total) {
      EXPECT_EQ(std::this_thread::get_id(), caller);
      EXPECT_EQ(total, 50000U);
      reports.push_back(done);
      return true;
    };
    model.predict_index(data.rows(), out, {threads, progress});
    EXPECT_TRUE(std::is_sorted(reports.begin(), reports.end()));
    EXPECT_GT(reports.size(), threads == 1 ? 4U : 0U);
    EXPECT_EQ(reports.back(), 50000U);
  }
}

TEST(Host, CancellingLeavesEverythingValid) {
  const samples::Table data = samples::table(50000, 8, 3);
  fb::Moments moments;
  moments.update(data.rows(), data.labels);
  const std::vector<std::uint8_t> before = fb::to_bytes(moments);
  const fb::Model model = moments.estimate();
  const auto refuse = [](size_t, size_t) { return false; };
  const auto raise = [](size_t, size_t) -> bool { throw std::range_error("the host's own"); };
  std::vector<int> out(50000, -1);
  EXPECT_THROW(model.predict_index(data.rows(), out, {1, refuse}), fb::Cancelled);
  EXPECT_EQ(out.back(), -1);
  for (const int threads : {1, 3}) {
    EXPECT_THROW(moments.update(data.rows(), data.labels, {}, {threads, refuse}), fb::Cancelled);
    EXPECT_THROW(moments.estimate({}, {threads, refuse}), fb::Cancelled);
    EXPECT_THROW(model.predict_index(data.rows(), out, {threads, raise}), std::range_error);
  }
  EXPECT_EQ(fb::to_bytes(moments), before);
}

TEST(Host, MarginalisingReportsAfterEachPattern) {
  samples::Table data = samples::table(200, 8, 2);
  // The outlier limits of a regularised model need each pattern's own.
  const fb::Rule rule(fb::fit(data.rows(), data.labels, {}, {0.5}), std::nullopt,
                      {0.01, fb::Missing::marginalize});
  for (size_t j = 0; j < 8; ++j) data.values[j * 9] = std::numeric_limits<double>::quiet_NaN();
  std::vector<int> out(200, -1);
  int reports = 0;
  EXPECT_THROW(
      rule.decide_index(data.rows(), out,
                        {1, [&](size_t done, size_t) { return done != 0 || ++reports < 5; }}),
      fb::Cancelled);
}

TEST(Host, FarRowsCanBeCancelledWithinATile) {
  const samples::Table data = samples::table(4000, 200, 8);
  const fb::Model model = fb::fit(data.rows(), data.labels);
  const std::vector<double> far(size_t{12} * 200, 1e200);
  size_t reports = 0;
  std::vector<int> out(12);
  model.predict_index({far, 200}, out, {1, [&](size_t done, size_t) {
                                          reports += done == 0 ? 1 : 0;
                                          return true;
                                        }});
  EXPECT_GT(reports, 0U);
}

#ifdef _OPENMP
TEST(Host, CallsInsideTheHostsParallelRegionStaySerial) {
  const samples::Table data = samples::table(50000, 8, 3);
  const fb::Model model = fb::fit(data.rows(), data.labels);
  omp_set_max_active_levels(2);
  int deepest = 0;
#pragma omp parallel num_threads(2) reduction(max : deepest)
  {
    std::vector<int> out(50000);
    const auto note_level = [&](size_t, size_t) {
      deepest = std::max(deepest, omp_get_level());
      return true;
    };
    model.predict_index(data.rows(), out, {4, note_level});
    EXPECT_EQ(fb::config().threads, 1);
  }
  EXPECT_EQ(deepest, 1);
}
#endif

TEST(Host, WorkersTakeTheCallersRoundingMode) {
  const samples::Table data = samples::table(50000, 8, 3);
  const fb::Model model = fb::fit(data.rows(), data.labels, {}, {}, {3});
  const auto densities = [&](int threads) {
    std::vector<double> out(3 * data.labels.size());
    model.log_density(data.rows(), out, {threads});
    return out;
  };
  const std::vector<double> nearest = densities(3);
  std::fesetround(FE_UPWARD);
  const std::vector<double> alone = densities(1);
  const std::vector<double> together = densities(3);
  std::fesetround(FE_TONEAREST);
  EXPECT_TRUE(alone != nearest);
  EXPECT_TRUE(together == alone);
  EXPECT_TRUE(densities(3) == nearest);
}

TEST(Host, ContainerQuotas) {
  const fs::path root =
      fs::path(testing::TempDir()) / ("cgroup" + std::to_string(std::random_device()()));
  const auto put = [&](const char* name, const char* content) {
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name) << content;
  };
  const auto cpus_for = [&](const char* membership) {
    put("membership", membership);
    return fb::detail::quota_cpus((root / "membership").string(), root.string());
  };
  put("cpu.max", "max 100000\n");
  put("pod/cpu.max", "250000 100000\n");
  put("pod/app/cpu.max", "800000 100000\n");
  put("cpu/cpu.cfs_quota_us", "50000\n");
  put("cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cpus_for("0::/\n"), std::numeric_limits<int>::max());
  EXPECT_EQ(cpus_for("0::/pod/app\n"), 3);
  // In version 1 a container sees its own group as the root, under the host's name for it.
  EXPECT_EQ(cpus_for("5:cpuset:/x\n4:cpu,cpuacct:/docker/abc\n"), 1);
  fs::remove_all(root);
}

}  // namespace
