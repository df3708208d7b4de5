// These tests compare the tails of the chi-square and F laws with finite sums. The kernel has a
// series and a continued fraction, so the two share no step.
#include "layouts.hpp"

namespace fastbayes::detail::tests {
namespace {

// ln(Gamma(a + b) / (Gamma(a) Gamma(b))), or for a chi-square, whose a is 0, -ln Gamma(b).
Real log_constant(Real a, Real b) {
  return (a == 0 ? 0 : std::lgamma(a + b) - std::lgamma(a)) - std::lgamma(b);
}

// The tail of one or two dimensions has a closed form, and each further two add a term to it. An
// odd number of dimensions needs a chi-square, or an F of one degree of freedom.
Real plain_tail(const TailLaw& law, Real squared) {
  const Real a = law.half_freedom;
  const Real u = law.scale * squared;
  const auto dimensions = static_cast<int>(2 * law.half_dimensions);
  const Real fall = a == 0 ? u : a * std::log1p(u);
  Real tail = dimensions % 2 == 0 ? std::exp(-fall)
              : a == 0            ? std::erfc(std::sqrt(u))
                                  : std::atan(1 / std::sqrt(u)) / std::acos(Real{0});
  for (int done = 2 - dimensions % 2; done < dimensions; done += 2) {
    const Real b = done / Real{2};
    tail += std::exp(log_constant(a, b) + b * std::log(a == 0 ? u : u / (1 + u)) - fall) / b;
  }
  return tail;
}

TailLaw tail_law(double dimensions, double freedom) {
  return {dimensions / 2, freedom / 2, freedom == 0 ? 0.5 : 0.9 / freedom,
          static_cast<double>(log_constant(freedom / 2, dimensions / 2))};
}

std::vector<double> tails_of(const TailLaw& law, std::vector<double> values) {
  kernels().tails(law, values.data(), values.size());
  return values;
}

TEST(TailKernel, MatchesTheFiniteSums) {
  const size_t strip = rows_of_strips<double>(1);
  const double laws[][2] = {{1, 0}, {2, 0}, {7, 0},  {60, 0},   {1, 1},
                            {5, 1}, {2, 3}, {6, 15}, {6, 18.5}, {40, 300}};
  Draws draws;
  for (const auto& [dimensions, freedom] : laws) {
    const TailLaw law = tail_law(dimensions, freedom);
    for (const size_t count : {size_t{1}, strip - 1, strip, 3 * strip + 1}) {
      SCOPED_TRACE(testing::Message()
                   << "law " << dimensions << ", " << freedom << ", n " << count);
      // They lie on both sides of the mean, so that neighbouring lanes take different methods.
      std::vector<double> squared(count);
      for (double& value : squared) value = dimensions * std::exp(draws.uniform(-3, 3));
      const std::vector<double> tails = tails_of(law, squared);
      const auto plain = [&](size_t i, size_t) { return plain_tail(law, squared[i]); };
      EXPECT_TRUE(agree(as_matrix(tails, 1), matrix_of(count, 1, plain), 1e-12, 1e-300));
      // The bits do not depend on the neighbours.
      for (size_t i = 0; i < count; ++i) ASSERT_EQ(tails_of(law, {squared[i]})[0], tails[i]);
    }
  }
}

TEST(TailKernel, IsExactAtTheEnds) {
  const std::vector<double> ends = {0, 1e-200, std::numeric_limits<double>::infinity()};
  for (const double freedom : {0, 9})
    EXPECT_EQ(tails_of(tail_law(3, freedom), ends), (std::vector<double>{1, 1, 0}));
  // Without dimensions, no row is atypical.
  EXPECT_EQ(tails_of({}, {0, 5}), (std::vector<double>{1, 1}));
}

}  // namespace
}  // namespace fastbayes::detail::tests
