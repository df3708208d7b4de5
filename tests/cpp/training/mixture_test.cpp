// Tests mixtures and calibration through the public headers.
#include <gtest/gtest.h>

#include <algorithm>

#include "samples.hpp"

namespace {

namespace fb = fastbayes;
using std::size_t;

TEST(Mixture, PosteriorsAreTemperedSumsOfComponents) {
  const samples::Table data = samples::clustered(400);
  const std::vector<double> biases = {0.5, 0, -0.2};
  for (const fb::Structure structure : samples::structures) {
    const fb::Model plain = fb::fit(data.rows(), data.labels, structure);
    const fb::Model fitted = fb::fit_mixture(plain, data.rows(), data.labels, {{3, 1, 2}});
    const auto model = fb::from_bytes<fb::Model>(fb::to_bytes(fitted.with_calibration(2, biases)));
    ASSERT_EQ(model.component_classes(), (std::vector<size_t>{0, 0, 0, 1, 2, 2}));
    const fb::Model parts = model.components();
    const std::vector<double> densities = samples::log_densities(parts, data);
    std::vector<double> posteriors(size_t{400} * 3);
    model.predict_proba(data.rows(), posteriors);
    for (size_t row = 0; row < 400; ++row) {
      std::array<double, 3> odds{};
      for (size_t m = 0; m < 6; ++m)
        odds[model.component_classes()[m]] += parts.priors()[m] * std::exp(densities[row * 6 + m]);
      for (size_t k = 0; k < 3; ++k)
        odds[k] = std::sqrt(odds[k] * model.priors()[k]) * std::exp(biases[k]);
      std::array<double, 3> alone{};
      model.predict_proba(data.row(row), alone);
      for (size_t k = 0; k < 3; ++k) {
        ASSERT_NEAR(posteriors[row * 3 + k], odds[k] / (odds[0] + odds[1] + odds[2]), 1e-12);
        ASSERT_NEAR(alone[k], posteriors[row * 3 + k], 1e-12);
      }
    }
  }
}

TEST(Mixture, ReportsProgressAndCanBeCancelled) {
  const samples::Table data = samples::clustered(6000);
  const fb::Model plain = fb::fit(data.rows(), data.labels);
  std::vector<size_t> reports;
  fb::fit_mixture(plain, data.rows(), data.labels, {}, {}, {3, [&](size_t done, size_t) {
                                                              reports.push_back(done);
                                                              return true;
                                                            }});
  EXPECT_TRUE(std::is_sorted(reports.begin(), reports.end()));
  EXPECT_EQ(reports.back(), 6000U);
  const fb::Execution impatient{3, [](size_t done, size_t) { return done < 700; }};
  EXPECT_THROW(fb::fit_mixture(plain, data.rows(), data.labels, {}, {}, impatient), fb::Cancelled);
}

TEST(Mixture, CalibrationUndoesAModelThatIsTooSure) {
  const samples::Table data = samples::table(6000, 3, 3);
  const fb::Model honest = fb::fit(data.rows(), data.labels, {fb::CovarianceType::full, true});
  std::vector<double> narrow = honest.covariances();
  for (double& value : narrow) value /= 5;
  const fb::Model sure({honest.structure(), 3, honest.means(), narrow});
  EXPECT_NEAR(sure.calibrated(data.rows(), data.labels).temperature(), 5, 0.3);
  EXPECT_EQ(sure.grouped({{"x", {0, 2}}, {"y", {1}}}).component_classes(),
            (std::vector<size_t>{0, 1, 0}));
}

}  // namespace
