// Tests models, losses and rules on small examples with known answers.
#include <gtest/gtest.h>

#include <cstdint>
#include <limits>

#include "samples.hpp"

namespace {

namespace fb = fastbayes;
using Pair = std::array<double, 2>;

fb::Model two_features() {
  return fb::Model({{fb::CovarianceType::full, true},
                    2,
                    {0, 0, 3, 3},
                    {1.1, 0.3, 0.3, 1.9},
                    {},
                    {"near", "far"}});
}

TEST(Decisions, Cells) {
  Pair posteriors{};
  fb::posterior(Pair{0.2, 0.4}, {0.9, 0.1}, posteriors);
  EXPECT_DOUBLE_EQ(posteriors[0], 9.0 / 11);
  const fb::Loss loss({std::array{0, 6, 1, 0}, 2}, fb::LossRows::actions);
  Pair risks{};
  loss.risk(posteriors, risks);
  EXPECT_DOUBLE_EQ(risks[0], 12.0 / 11);
  EXPECT_DOUBLE_EQ(risks[1], 9.0 / 11);
  std::array<int, 1> action{};
  loss.decide_index(posteriors, action);
  EXPECT_EQ(action[0], 1);
}

TEST(Decisions, Mahalanobis) {
  const Pair x = {1, 2.2};
  Pair squared{};
  two_features().squared_mahalanobis(x, squared);
  EXPECT_NEAR(squared[0], 2.952, 1e-13);
  EXPECT_NEAR(squared[1], 3.672, 1e-13);
  std::array<double, 1> value{};
  two_features().log_likelihood_ratio(x, "near", "far", value);
  EXPECT_NEAR(value[0], 0.36, 1e-13);
  two_features().transform(x, 1, value);
  EXPECT_NEAR(value[0], -0.36 / std::sqrt(10.8), 1e-13);
  Pair tails{};
  two_features().p_values(x, tails);
  EXPECT_NEAR(tails[0], std::exp(-2.952 / 2), 1e-13);
  EXPECT_EQ(fb::Rule(two_features()).decide(x), fb::Label("near"));
  EXPECT_EQ(two_features().with_priors({0.4, 0.6}).predict_index(x), 1U);
}

TEST(Decisions, ALossIsMatchedByLabelAndOrientation) {
  // Calling "far" near costs 3, which outweighs a posterior of 0.589.
  const fb::Loss loss({std::array{3, 0, 0, 1}, 2}, fb::LossRows::classes, {"stay", "go"},
                      {"far", "near"});
  EXPECT_EQ(fb::Rule(two_features(), loss).decide(Pair{1, 2.2}).text(), "go");
}

TEST(Decisions, OutliersNodataAndMissingFeatures) {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const fb::Rule rule(two_features(), std::nullopt, {0.01, fb::Missing::marginalize, -99.0});
  const std::vector<double> rows = {0, 0, nan, 3, 40, -99, nan, -99, -40, 0, 1, nan};
  std::vector<std::uint8_t> actions(6);
  rule.decide_index({rows, 2}, actions);
  EXPECT_EQ(actions, (std::vector<std::uint8_t>{0, 1, 2, 3, 2, 0}));
  EXPECT_EQ(rule.actions()[2].text(), "outlier");
  Pair posteriors{};
  rule.posteriors(Pair{1, nan}, posteriors);
  EXPECT_NEAR(posteriors[0], 1 / (1 + std::exp(-1.5 / 1.1)), 1e-13);
}

// The Python package is built on another version of Eigen than this may be.
TEST(Decisions, FisherAxesOfSparseMeansSpanThemInOrder) {
  std::mt19937 engine(1);
  for (int trial = 0; trial < 60; ++trial) {
    const std::size_t classes = 17 + engine() % 24;
    const std::size_t d = 17 + engine() % 24;
    std::vector<double> means(classes * d);
    for (double& mean : means) mean = engine() % 20 == 0 ? 1 : 0;
    const fb::Model model({{fb::CovarianceType::spherical, true}, d, means, {1}});
    const std::size_t count = std::min(classes - 1, d);
    std::vector<double> projected(classes * count);
    model.transform({means, d}, count, projected);
    // The axes span the means, so distances between those are kept.
    for (std::size_t k = 1; k < classes; ++k) {
      double excess = 0;
      for (std::size_t j = 0; j < d; ++j) excess += std::pow(means[k * d + j] - means[j], 2);
      for (std::size_t j = 0; j < count; ++j) {
        excess -= std::pow(projected[k * count + j] - projected[j], 2);
      }
      ASSERT_NEAR(excess, 0, 1e-10);
    }
    for (std::size_t j = 1; j < count; ++j) {
      double fall = 0;
      for (std::size_t at = j; at < projected.size(); at += count) {
        fall += std::pow(projected[at - 1], 2) - std::pow(projected[at], 2);
      }
      ASSERT_GT(fall, -1e-10);
    }
  }
}

TEST(Decisions, MisuseThrows) {
  const fb::Model model = two_features();
  std::vector<double> three(3);
  std::vector<double> four(4);
  EXPECT_THROW(model.predict_index(three), std::invalid_argument);
  EXPECT_THROW(model.predict_index({four, 2}), std::invalid_argument);
  EXPECT_THROW(model.predict_proba({four, 2}, three), std::invalid_argument);
  EXPECT_THROW(fb::MatrixView(three, 2), std::invalid_argument);
  EXPECT_THROW(model.with_priors({0.5, 0.6}), std::invalid_argument);
  EXPECT_THROW(fb::Rule(model, fb::Loss::zero_one({0, 1})), std::invalid_argument);
  EXPECT_THROW(fb::Label(0.5), std::invalid_argument);
  EXPECT_THROW(fb::Model({{}, 2, {0, 0}, {1, 2, 2, 1}}), fb::SingularCovarianceError);
  EXPECT_THROW(fb::Model({{}, 2, {0, 0, 0}, {1, 0, 0, 1}}), std::invalid_argument);
}

}  // namespace
