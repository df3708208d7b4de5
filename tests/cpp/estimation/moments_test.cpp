// Tests streaming estimation against the textbook formulas.
#include <gtest/gtest.h>

#include <limits>
#include <string>

#include "samples.hpp"

namespace {

namespace fb = fastbayes;
using std::size_t;

void expect_close(const std::vector<double>& actual, const std::vector<double>& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) ASSERT_NEAR(actual[i], expected[i], 1e-12);
}

// Example 1 of chapter 2 in Duda, Hart and Stork's Pattern Classification.
TEST(Moments, TextbookEstimates) {
  const std::vector<int> points = {3, 4, 2, 6, 4, 6, 3, 8, 3, 0, 1, -2, 5, -2, 3, -4};
  const std::vector<std::string> labels = {"w1", "w1", "w1", "w1", "w2", "w2", "w2", "w2"};
  const fb::Model model = fb::fit({points, 2}, labels);
  expect_close(model.means(), {3, 6, 3, -2});
  expect_close(model.covariances(), {0.5, 0, 0, 2, 2, 0, 0, 2});
  EXPECT_EQ(model.classes()[1].text(), "w2");
}

TEST(Moments, ScatterIsTheDefinitionAtEveryWidth) {
  for (const size_t d : {1, 3, 4, 7, 8, 9, 12, 13, 16, 23, 24, 25, 33, 64}) {
    const samples::Table data = samples::table(300, d, 1);
    std::vector<double> mean(d, 0.0);
    std::vector<double> covariance(d * d, 0.0);
    for (size_t at = 0; at < 300 * d; ++at) mean[at % d] += data.values[at] / 300;
    for (size_t row = 0; row < 300; ++row) {
      const double* x = &data.values[row * d];
      for (size_t at = 0; at < d * d; ++at) {
        covariance[at] += (x[at / d] - mean[at / d]) * (x[at % d] - mean[at % d]) / 300;
      }
    }
    expect_close(fb::fit(data.rows(), data.labels).covariances(), covariance);
  }
}

TEST(Moments, SingleRowsAndMergesEqualOneFit) {
  const samples::Table data = samples::table(200, 6, 3);
  for (const fb::Structure structure : samples::structures) {
    std::array<fb::Moments, 2> halves = {fb::Moments(structure), fb::Moments(structure)};
    for (size_t i = 0; i < 200; ++i) halves.at(i % 2).update(data.row(i), data.labels[i], 2.0);
    halves[0].merge(halves[1]);
    halves[0].decay(0.5);
    const fb::EstimateOptions options{0.2, fb::Shrinkage::automatic(), true};
    const fb::Model whole = fb::fit(data.rows(), data.labels, structure, options);
    expect_close(halves[0].estimate(options).covariances(), whole.covariances());
    expect_close(halves[0].means(), whole.means());
    expect_close(halves[0].weights(), {67, 67, 66});
  }
}

TEST(Moments, AFailedUpdateChangesNothing) {
  samples::Table data = samples::table(60, 3, 2);
  fb::Moments moments;
  moments.update(data.rows(), data.labels);
  const std::vector<double> before = moments.estimate().covariances();
  EXPECT_THROW(moments.update(data.row(0), "text"), fb::LabelTypeError);
  EXPECT_THROW(moments.update(data.row(0), 0, -1.0), std::invalid_argument);
  EXPECT_THROW(moments.update(data.rows(), std::vector<int>{0, 1}), std::invalid_argument);
  data.values.back() = std::numeric_limits<double>::infinity();
  EXPECT_THROW(moments.update(data.rows(), data.labels), fb::NonFiniteError);
  EXPECT_EQ(moments.estimate().covariances(), before);
}

TEST(Moments, HardDataFitsWithWarnings) {
  samples::Table data = samples::table(90, 5, 3);
  for (size_t row = 0; row < 90; ++row) {
    double* x = &data.values[row * 5];
    x[1] = 0.1;
    x[4] = x[0] - x[2];
  }
  data.labels.back() = 7;
  const fb::Model model = fb::fit(data.rows(), data.labels);
  EXPECT_EQ(model.ignored_features(), (std::vector<size_t>{1, 4}));
  ASSERT_EQ(model.warnings().size(), 2U);
  EXPECT_NE(model.warnings()[1].find("class 7 has 1 row"), std::string::npos);
  EXPECT_THROW(fb::fit(data.rows(), data.labels, {}, {0.0, 0.0}), fb::SingularCovarianceError);
  EXPECT_THROW(fb::Moments().estimate(), std::invalid_argument);
}

}  // namespace
