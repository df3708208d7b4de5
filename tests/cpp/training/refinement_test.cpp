// Tests refinement's gradient, and its place in a fit.
#include "training/refinement.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "api/access.hpp"
#include "samples.hpp"

namespace {

namespace fb = fastbayes;
using std::size_t;

// The third feature is constant, so the models ignore it.
samples::Table with_a_constant(size_t n) {
  samples::Table data = samples::clustered(n);
  for (size_t row = 0; row < n; ++row) data.values[row * 5 + 2] = 7;
  return data;
}

void check_gradient(const fb::Model& model, const fb::detail::LabelledRows& data) {
  const fb::detail::ModelState& state = fb::detail::Access::state(model);
  const fb::detail::TrainingSet rows(state, data);
  fb::detail::Refinement refinement(fb::detail::make_model(state), rows);
  std::mt19937 engine(static_cast<unsigned>(refinement.dimensions()));
  std::uniform_real_distribution<double> near_the_start(-0.2, 0.2);
  std::vector<double> point(refinement.dimensions());
  for (double& coordinate : point) coordinate = near_the_start(engine);
  const std::vector<double> gradient = refinement.slope_at(point, 3, {}).gradient;
  const auto value_at = [&](size_t i, double step) {
    std::vector<double> moved = point;
    moved[i] += step;
    return refinement.slope_at(moved, 3, {}).value;
  };
  double largest = 0.0;
  for (size_t i = 0; i < point.size(); ++i) {
    // The gradient leaves out the faintest pulls, which the tolerance allows for.
    ASSERT_NEAR(gradient[i], (value_at(i, 1e-5) - value_at(i, -1e-5)) / 2e-5, 0.02) << i;
    largest = std::max(largest, std::abs(gradient[i]));
  }
  EXPECT_GT(largest, 5);
}

TEST(Refinement, TheGradientIsThatOfFiniteDifferences) {
  const samples::Table data = with_a_constant(240);
  const fb::LabelColumn labels(data.labels);
  std::vector<double> weights;
  for (size_t row = 0; row < 240; ++row) weights.push_back(0.5 * static_cast<double>(row % 5));
  for (const fb::Structure structure : samples::structures) {
    const fb::Model plain = fb::fit(data.rows(), labels, structure);
    check_gradient(plain, {data.rows(), labels, {}});
    const fb::Model mixture = fb::fit_mixture(plain, data.rows(), labels, {{3, 1, 2}});
    check_gradient(mixture.with_calibration(1.7, {0.3, 0, -0.4}), {data.rows(), labels, weights});
  }
}

TEST(Refinement, ReportsProgressAndCanBeCancelled) {
  const samples::Table data = with_a_constant(3000);
  const fb::Model plain = fb::fit(data.rows(), data.labels);
  std::vector<size_t> reports;
  const fb::Execution watched{3, [&](size_t done, size_t) {
                                reports.push_back(done);
                                return true;
                              }};
  const fb::Model refined = plain.refined(data.rows(), data.labels, 4, {}, watched);
  EXPECT_TRUE(std::is_sorted(reports.begin(), reports.end()));
  EXPECT_EQ(reports.back(), 3000U);
  EXPECT_EQ(refined.refinement(), 4);
  EXPECT_EQ(fb::to_bytes(refined),
            fb::to_bytes(plain.refined(data.rows(), data.labels, 4, {}, {1})));
  const fb::Execution impatient{3, [](size_t done, size_t) { return done < 700; }};
  EXPECT_THROW(plain.refined(data.rows(), data.labels, 4, {}, impatient), fb::Cancelled);
}

TEST(Refinement, IsTheLastStepOfATablesFit) {
  const samples::Table data = with_a_constant(900);
  fb::TableOptions options;
  options.mixture = {{2}};
  const fb::Model unrefined = fb::fit_table(data.rows(), data.labels, options);
  options.refinement = 16;
  options.refinement_temperature = 2;
  std::vector<size_t> reports;
  const fb::Execution watched{1, [&](size_t done, size_t) {
                                reports.push_back(done);
                                return true;
                              }};
  const fb::Model refined = fb::fit_table(data.rows(), data.labels, options, {}, watched);
  EXPECT_TRUE(std::is_sorted(reports.begin(), reports.end()));
  EXPECT_EQ(reports.back(), 900U);
  // Ranks do not depend on the labels, so each row has the same features either way.
  EXPECT_EQ(fb::to_bytes(refined),
            fb::to_bytes(unrefined.with_calibration(2).refined(data.rows(), data.labels, 16)));
  EXPECT_EQ(refined.means(), unrefined.means());
  EXPECT_EQ(refined.n_parameters(), unrefined.n_parameters());
}

}  // namespace
