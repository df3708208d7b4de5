// Tests priors and costs that differ by row, and changes to the set of classes.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "samples.hpp"

namespace {

namespace fb = fastbayes;
using std::size_t;

TEST(RowInputs, EachRowHasItsOwnPriorsAndCosts) {
  constexpr size_t n = 200;
  const samples::Table data = samples::table(n, 5, 3);
  std::vector<double> priors;
  std::vector<float> costs;
  for (size_t i = 0; i < n; ++i) {
    const double first = static_cast<double>(i + 1) / (2 * n);
    priors.insert(priors.end(), {first, 0.3, 0.7 - first});
    for (size_t at = 0; at < 9; ++at) costs.push_back(static_cast<float>((7 * i + at * at) % 11));
  }
  const fb::RowInputs inputs{fb::MatrixView(priors, 3), fb::CostsView(costs.data(), n, 3, 3)};
  for (const fb::Structure structure : samples::structures) {
    const fb::Model model = fb::fit(data.rows(), data.labels, structure);
    const std::vector<double> densities = samples::log_densities(model, data);
    std::vector<int> actions(n);
    std::vector<double> risks(n);
    std::vector<int> ranks(2 * n);
    std::vector<double> posteriors(2 * n);
    fb::Rule(model).least_risk(data.rows(), actions, risks, inputs);
    model.top(data.rows(), 2, ranks, posteriors, {inputs.priors});
    for (size_t i = 0; i < n; ++i) {
      std::vector<double> joint(3);
      std::vector<double> paid(3);
      for (size_t k = 0; k < 3; ++k) joint[k] = priors[3 * i + k] * std::exp(densities[3 * i + k]);
      const double total = joint[0] + joint[1] + joint[2];
      for (size_t at = 0; at < 9; ++at) paid[at / 3] += costs[9 * i + at] * joint[at % 3] / total;
      EXPECT_NEAR(risks[i], *std::min_element(paid.begin(), paid.end()), 1e-9);
      EXPECT_NEAR(risks[i], paid[static_cast<size_t>(actions[i])], 1e-9);
      EXPECT_NEAR(posteriors[2 * i + 1], joint[static_cast<size_t>(ranks[2 * i + 1])] / total,
                  1e-9);
      EXPECT_EQ(ranks[2 * i], std::max_element(joint.begin(), joint.end()) - joint.begin());
    }
  }
}

TEST(RowInputs, ABadRowIsNamed) {
  const samples::Table data = samples::table(200, 5, 2);
  std::vector<double> priors(400, 0.5);
  priors[301] = 0.6;
  std::vector<int> out(200);
  try {
    fb::fit(data.rows(), data.labels)
        .predict_index_given(data.rows(), {fb::MatrixView(priors, 2)}, out);
    FAIL();
  } catch (const fb::RowInputError& error) {
    EXPECT_EQ(error.row(), 150U);
  }
}

TEST(ChangingClasses, DropDecayAndNewMeans) {
  fb::Moments moments({fb::CovarianceType::spherical, true});
  const std::vector<double> values = {-1, 1, 9, 11, 19, 21};
  moments.update({values, 1}, std::vector<int>{0, 0, 1, 1, 2, 2});
  moments.drop(1);
  moments.decay_classes(0.5, {2});
  const fb::Model model = moments.estimate();
  EXPECT_NEAR(model.priors()[1], 1.0 / 3, 1e-15);
  EXPECT_NEAR(model.covariances()[0], 1, 1e-15);
  std::vector<double> densities(2);
  model.with_means({0, 2}).log_density(std::vector<double>{0}, densities);
  std::vector<double> posteriors(2);
  fb::posterior_from_logs(densities, {}, posteriors);
  EXPECT_NEAR(posteriors[0], 1 / (1 + std::exp(-2.0)), 1e-14);
}

}  // namespace
