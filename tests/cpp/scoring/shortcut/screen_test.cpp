// Tests the shortcut's bound against the scores that its kernels really give.
#include <gtest/gtest.h>

#include <algorithm>

#include "api/access.hpp"
#include "model/state.hpp"
#include "samples.hpp"
#include "scoring/tiles.hpp"

namespace {

namespace fb = fastbayes;
namespace detail = fb::detail;
using detail::Aligned;
using std::size_t;

// The largest error of one strip's scores, as a share of its bound.
double share_of_bound(const fb::Model& model, const samples::Table& data) {
  const detail::ModelState& state = detail::Access::state(model);
  const detail::Densities& densities = state.components->densities;
  const detail::Screen& screen = state.components->screen();
  const detail::TileKernels<float>& kernels = detail::kernels().tile32;
  const size_t lanes = kernels.strip_rows;
  const size_t d = data.d;
  const size_t classes = densities.count;
  const bool linear = densities.whitening.shared();

  Aligned<float> x(lanes * d);
  std::vector<double> norms(lanes);
  for (size_t at = 0; at < x.size(); ++at) {
    const size_t j = at / lanes;
    x[at] = static_cast<float>(data.values[at % lanes * d + j] - screen.centre[j]);
    if (linear) norms[at % lanes] += std::pow(x[at] * screen.scales[j], 2);
  }
  Aligned<float> work(x.size());
  Aligned<float> raw(lanes * classes);
  detail::Gaussians<float> gaussians = densities.gaussians<float>();
  gaussians.means = screen.means.data();
  if (linear) {
    kernels.product({x.data(), 1, d}, densities.linear_panels.as<float>(), true,
                    {raw.data(), 1, classes}, {});
  } else {
    detail::tile_distances(kernels, densities.whitening.type(), {x.data(), 1, d}, gaussians,
                           work.data(), raw.data(), {});
  }
  const detail::Numbers& offsets =
      linear ? state.with_priors.for_linear_odds : state.with_priors.for_odds;
  kernels.affine({raw.data(), 1, classes}, {linear ? 1.0F : -0.5F, offsets.as<float>()});

  std::vector<double> squared(lanes * classes);
  model.squared_mahalanobis({data.values.data(), lanes, d}, squared);
  const detail::ErrorBound bound = screen.wide_bound.value();
  double worst = 0;
  for (size_t row = 0; row < lanes; ++row) {
    const double* own = &squared[row * classes];
    for (size_t k = 0; k < classes; ++k) {
      // The linear form's scores are those of the first class plus the log-odds against it.
      const double exact = linear ? offsets.as<double>()[0] - 0.5 * (own[k] - own[0])
                                  : offsets.as<double>()[k] - 0.5 * own[k];
      const double score = raw[k * lanes + row];
      const double allowed =
          bound.relative * std::abs(score) + bound.absolute + bound.per_norm * norms[row];
      worst = std::max(worst, std::abs(score - exact) / allowed);
    }
  }
  return worst;
}

TEST(Screen, ScoresStayWithinTheirBound) {
  for (const fb::Structure structure : samples::structures) {
    double worst = 0;
    for (const size_t d : {2, 9, 33}) {
      for (const double apart : {0.0, 30.0, 300.0}) {
        samples::Table data = samples::table(300, d, 3);
        for (size_t at = 0; at < data.values.size(); ++at) {
          // Correlated, far from zero, and inexact in float32.
          const double moved = data.values[at] + static_cast<double>(at / d % 7);
          data.values[at] =
              moved * 1.1 + 1e4 + apart * (structure.shared ? 0.1 : 1) * data.labels[at / d];
        }
        worst = std::max(worst, share_of_bound(fb::fit(data.rows(), data.labels, structure), data));
      }
    }
    EXPECT_LT(worst, 1.0);
    // A bound that no error came near would pass whatever its formula.
    EXPECT_GT(worst, 0.01);
  }
}

}  // namespace
