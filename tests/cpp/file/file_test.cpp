// Tests saving and loading, and the reason that each kind of bad file gets.
#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <random>
#include <thread>

#include "samples.hpp"

namespace {

namespace fb = fastbayes;
using Reason = fb::FileFormatError::Reason;

template <class T>
std::optional<Reason> refusal(const std::vector<std::uint8_t>& bytes) {
  try {
    fb::from_bytes<T>(bytes);
  } catch (const fb::FileFormatError& error) {
    return error.reason();
  }
  return std::nullopt;
}

TEST(File, AResumedStreamHasTheSameBits) {
  const samples::Table data = samples::table(90, 9, 3);
  for (const fb::Structure structure : samples::structures) {
    fb::Moments moments(structure);
    moments.update(data.rows(), data.labels);
    auto resumed = fb::from_bytes<fb::Moments>(fb::to_bytes(moments));
    moments.update(data.row(4), 2);
    resumed.update(data.row(4), 2);
    EXPECT_EQ(resumed.estimate().covariances(), moments.estimate().covariances());
  }
}

TEST(File, EachFaultHasItsReason) {
  const samples::Table data = samples::table(30, 2, 2);
  const std::vector<std::uint8_t> whole = fb::to_bytes(fb::Rule(fb::fit(data.rows(), data.labels)));
  EXPECT_EQ(refusal<fb::Rule>(whole), std::nullopt);
  EXPECT_EQ(refusal<fb::Model>(whole), Reason::other_type);
  for (std::size_t at = 0; at < whole.size(); ++at) {
    EXPECT_EQ(refusal<fb::Rule>({whole.data(), whole.data() + at}), Reason::truncated);
    std::vector<std::uint8_t> altered = whole;
    altered[at] ^= 4;
    EXPECT_EQ(refusal<fb::Rule>(altered), at < 8 ? Reason::foreign : Reason::altered);
  }
  EXPECT_THROW(fb::load<fb::Rule>("no/such/file"), std::filesystem::filesystem_error);
}

TEST(File, AModelLoadsAsItsRuleOfLeastError) {
  const samples::Table data = samples::table(30, 2, 3);
  fb::Moments moments;
  moments.update(data.rows(), data.labels);
  const fb::Model model = moments.estimate();
  std::vector<std::uint8_t> saved = fb::to_bytes(model);
  EXPECT_EQ(fb::to_bytes(fb::from_bytes<fb::Rule>(saved)), fb::to_bytes(fb::Rule(model)));
  saved.back() ^= 4;
  EXPECT_EQ(refusal<fb::Rule>(saved), Reason::altered);
  EXPECT_EQ(refusal<fb::Rule>(fb::to_bytes(moments)), Reason::other_type);
}

TEST(File, SavesAreAtomicAtAnyPath) {
  namespace fs = std::filesystem;
  const fs::path folder =
      fs::path(testing::TempDir()) / fs::u8path("模型 é" + std::to_string(std::random_device()()));
  const fs::path path = folder / fs::u8path("правило.fastbayes");
  fs::create_directories(folder);
  const samples::Table data = samples::table(3000, 60, 5);
  const fb::Model large = fb::fit(data.rows(), data.labels);
  const fb::Model small = large.marginal({0});
  fb::save(large, path);
  std::atomic<bool> is_done{false};
  std::thread writer([&] {
    for (int i = 0; i < 20; ++i) EXPECT_NO_THROW(fb::save(i % 2 == 0 ? large : small, path));
    is_done = true;
  });
  while (!is_done) {
    EXPECT_NO_THROW(fb::load<fb::Model>(path));
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
  }
  writer.join();
  EXPECT_THROW(fb::save(large, folder), fs::filesystem_error);
  EXPECT_EQ(fb::load<fb::Model>(path).means(), small.means());
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
  EXPECT_EQ(fs::directory_iterator(folder)->path().filename().u8string(), "правило.fastbayes");
  fs::remove(path);
  fs::remove(folder);
}

}  // namespace
