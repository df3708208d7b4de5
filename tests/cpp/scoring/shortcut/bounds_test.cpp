// Each of the screen's bounds, against the error that its kernels really make. Each strain makes
// another term of a bound the largest, so that it cannot hide behind the others.
#include "kernels/layouts.hpp"
#include "model/rounding.hpp"
#include "models.hpp"

namespace fastbayes::detail::tests {
namespace {

// These fill whole strips at every vector width.
constexpr size_t screened_rows = 48;

// `share_of_bound` gives a strain's largest error, as a share of what the bound allows it.
void expect_bound_holds(const std::vector<Strain>& strains,
                        const std::function<double(Strain)>& share_of_bound) {
  double worst = 0;
  for (const Strain& strain : strains) {
    const double share = share_of_bound(strain);
    EXPECT_LT(share, 1.0) << strain;
    raise_to(worst, share);
  }
  // A bound that no error came near would pass whatever its formula.
  EXPECT_GT(worst, 0.05);
}

// Plain rows, then distant classes, a distant model, and rows far from every class.
std::vector<Strain> usual_strains_and(std::vector<Strain> more) {
  more.insert(more.end(),
              {{1}, {9}, {2, 0.3, 1000}, {9, 0.3, 300}, {2, 0.3, 1, 3000}, {5, 0.3, 1, 0, 1000}});
  return more;
}

void raise_share(double& worst, Real error, Real allowed) {
  raise_to(worst, static_cast<double>(std::abs(error) / allowed));
}

const Components& components_of(const Model& model) { return *Access::state(model).components; }

// As the screen loads them: centred in float64, and then rounded.
Strips<float> screened(const Screen& screen, const Matrix& x) {
  return Strips<float>(matrix_of(x.rows, x.columns, [&](size_t i, size_t j) {
    return static_cast<double>(x[i][j]) - screen.centre[j];
  }));
}

Matrix float_distances(const Densities& densities, Strips<float> x, const float* means) {
  Gaussians<float> gaussians = densities.gaussians<float>();
  if (means != nullptr) gaussians.means = means;
  Strips<float> raw(screened_rows, densities.count);
  tile_distances(kernels().tile32, densities.whitening.type(), x.tile(), gaussians,
                 Strips<float>(screened_rows, densities.features).data(), raw.data(), {});
  return raw.matrix();
}

// A score is an offset that is not positive, less half the squared distance. So its bound is least
// without an offset, and that is also the bound by which outliers are judged.
double share_of_distance_bound(CovarianceType type, bool is_narrow, Strain strain) {
  StrainedModel given({type, false}, 3, strain);
  const Densities& densities = components_of(given.model()).densities;
  const Screen& screen = components_of(given.model()).screen();
  const ErrorBound bound = (is_narrow ? screen.narrow_bound : screen.wide_bound).value();
  Matrix x = given.rows(screened_rows, 0, 3);
  if (is_narrow) x = as_matrix(x.as<float>(), x.columns);
  const Matrix exact = exact_distances(given.model(), x);
  const Matrix raw = float_distances(densities, screened(screen, x), screen.means.data());
  // The narrow bound must also cover the error of the dense path in float32.
  const Matrix dense = is_narrow ? float_distances(densities, Strips<float>(x), nullptr) : exact;
  double worst = 0;
  for (size_t at = 0; at < exact.values.size(); ++at) {
    raise_share(worst, std::abs(raw[0][at] - exact[0][at]) + std::abs(dense[0][at] - exact[0][at]),
                bound.relative * raw[0][at] + 2 * bound.absolute);
  }
  return worst;
}

void expect_distance_bounds(CovarianceType type, const std::vector<Strain>& more) {
  for (const bool is_narrow : {false, true}) {
    SCOPED_TRACE(is_narrow ? "narrow bound" : "wide bound");
    expect_bound_holds(usual_strains_and(more), [&](Strain strain) {
      return share_of_distance_bound(type, is_narrow, strain);
    });
  }
}

// Whitening features that are so closely tied cancels most of their digits.
TEST(ScreenBound, FullDistances) {
  expect_distance_bounds(CovarianceType::full, {{2, 0.999999, 0}, {5, 0.999999, 0}});
}

TEST(ScreenBound, DiagonalDistances) { expect_distance_bounds(CovarianceType::diag, {{500, 1}}); }

TEST(ScreenBound, SphericalDistances) {
  expect_distance_bounds(CovarianceType::spherical, {{500, 1}});
}

// A form's offset can cancel its score, so the error must fit the bound without its relative part.
Matrix form_allowances(const Screen& screen, Strips<float>& x, ErrorBound bound) {
  std::vector<float> norms(screened_rows);
  kernels().screen.norms(x.tile(), screen.scales.data(), norms.data());
  return matrix_of(screened_rows, 1,
                   [&](size_t i, size_t) { return bound.absolute + bound.per_norm * norms[i]; });
}

double share_of_linear_bound(CovarianceType type, size_t classes, Strain strain) {
  StrainedModel given({type, true}, classes, strain);
  const Screen& screen = components_of(given.model()).screen();
  const Matrix x = given.rows(screened_rows, 0, classes);
  Strips<float> strips = screened(screen, x);
  Strips<float> out(x.rows, classes);
  kernels().tile32.product(strips.tile(),
                           components_of(given.model()).densities.linear_panels.as<float>(), true,
                           out.tile(), {});
  const Matrix raw = out.matrix();
  const Matrix allowed = form_allowances(screen, strips, screen.wide_bound.value());
  // The form is the log-odds against the first class, less those at the centre.
  const Matrix centre{1, x.columns, {screen.centre.begin(), screen.centre.end()}};
  const Matrix exact =
      less(exact_distances(given.model(), x), exact_distances(given.model(), centre)[0]);
  double worst = 0;
  for (size_t i = 0; i < x.rows; ++i) {
    for (size_t k = 0; k < classes; ++k)
      raise_share(worst, raw[i][k] - (exact[i][0] - exact[i][k]) / 2, allowed[i][0]);
  }
  return worst;
}

TEST(ScreenBound, LinearForm) {
  for (const CovarianceType type :
       {CovarianceType::full, CovarianceType::diag, CovarianceType::spherical}) {
    SCOPED_TRACE(testing::Message() << "type " << static_cast<int>(type));
    // Near the centre the norm is small, and the absolute part must do.
    expect_bound_holds(usual_strains_and({{5, 0.3, 0.001, 0, 0.002}, {5, 0.9999}}),
                       [&](Strain strain) { return share_of_linear_bound(type, 3, strain); });
  }
}

// With like terms, one long sum errs by more than the bound of a sum in runs allows. So this fails
// if the bound counts on runs for a number of classes that the kernel sums in one.
TEST(ScreenBound, LinearFormWithAndWithoutRuns) {
  for (const size_t classes : {least_lines_for_runs - 1, least_lines_for_runs}) {
    SCOPED_TRACE(testing::Message() << "K " << classes);
    expect_bound_holds({{8 * features_per_run + 1, 1, 0.1}}, [&](Strain strain) {
      return share_of_linear_bound(CovarianceType::diag, classes, strain);
    });
  }
}

double share_of_quadratic_bound(Strain strain) {
  StrainedModel given({CovarianceType::full, false}, 2, strain);
  const Screen& screen = components_of(given.model()).screen();
  Matrix x = given.rows(screened_rows, 0, 2);
  // At the centre, nothing is left of the form but its constant.
  std::copy(screen.centre.begin(), screen.centre.end(), x[0]);
  Strips<float> strips = screened(screen, x);
  Strips<float> out(x.rows, 2);
  kernels().screen.quadratic(strips.tile(), screen.form_panels.data(), screen.form_slopes.data(),
                             out.data(), {});
  const Matrix raw = out.matrix();
  const Matrix allowed = form_allowances(screen, strips, screen.form_bound.value());
  const Matrix exact = exact_distances(given.model(), x);
  double worst = 0;
  for (size_t i = 0; i < x.rows; ++i) {
    const Real form = raw[i][1] + static_cast<float>(screen.form_constant);
    raise_share(worst, (form - (exact[i][1] - exact[i][0])) / 2, allowed[i][0]);
  }
  return worst;
}

TEST(ScreenBound, QuadraticForm) {
  expect_bound_holds({{1},
                      {9},
                      {2, 0.3, 1, 3000},
                      {5, 0.999},
                      // Distant classes have a large constant.
                      {2, 0.3, 200},
                      // Classes about one mean have only curvature.
                      {5, 0.3, 0, 0, 1000},
                      // Classes of almost one spread have only slopes, near the centre and far out.
                      {5, 0.3, 0.001, 0, 0.002, 1e-7},
                      {5, 0.3, 1, 0, 1000, 1e-7}},
                     share_of_quadratic_bound);
}

// A bound with a large absolute part would settle few rows. Beyond a relative part of 0.02, the
// lead that the kernels ask for no longer covers two scores' errors.
TEST(ScreenBound, IsRefusedWhereTooLoose) {
  const auto has_bound = [](bool shared, Strain strain) {
    const StrainedModel given({CovarianceType::full, shared}, 3, strain);
    return components_of(given.model()).screen().wide_bound.has_value();
  };
  for (const bool shared : {false, true}) {
    EXPECT_TRUE(has_bound(shared, {5}));
    EXPECT_FALSE(has_bound(shared, {5, 0.3, 1e7}));
  }
  EXPECT_FALSE(has_bound(false, {5, 1 - 1e-11, 0}));
}

}  // namespace
}  // namespace fastbayes::detail::tests
