// Distances and products for one row.
#include "layouts.hpp"

namespace fastbayes::detail::tests {
namespace {

// A product may write this many numbers past its result.
constexpr size_t spare_outputs = 3;

void expect_row_distances(CovarianceType type) {
  const RowKernels& row = kernels().row;
  Draws draws;
  for (const size_t d : {1, 2, 3, 4, 5, 6, 7, 8, 13}) {
    for (const bool shared : {false, true}) {
      const RandomGaussians<double> gaussians(draws, type, shared, 3, d);
      const Matrix x = draws.matrix<double>(1, d);
      std::vector<double> out = unwritten<double>(3);
      if (type == CovarianceType::full) {
        row.full_distances(x.as<double>().data(), d, gaussians.packed(),
                           unwritten<double>(d).data(), out.data());
      } else {
        (type == CovarianceType::diag ? row.diagonal_distances : row.spherical_distances)(
            x.as<double>().data(), d, gaussians.packed(), out.data());
      }
      EXPECT_TRUE(agree(as_matrix(out, 3), gaussians.squared_distances(x), rounding<double>))
          << "d " << d << ", shared " << shared;
    }
  }
}

TEST(RowKernel, FullDistances) { expect_row_distances(CovarianceType::full); }

TEST(RowKernel, DiagonalDistances) { expect_row_distances(CovarianceType::diag); }

TEST(RowKernel, SphericalDistances) { expect_row_distances(CovarianceType::spherical); }

TEST(RowKernel, TriangularProduct) {
  Draws draws;
  for (const size_t d : {1, 2, 3, 4, 5, 6, 7, 8, 13}) {
    const Matrix lower = draws.lower_triangle<double>(d);
    const Matrix x = draws.matrix<double>(1, d);
    std::vector<double> out = unwritten<double>(d + spare_outputs);
    kernels().row.triangular_product(x.as<double>().data(), d, triangle_of<double>(lower).data(),
                                     out.data());
    out.resize(d);
    EXPECT_TRUE(agree(as_matrix(out, d), applied(lower, x), rounding<double>)) << "d " << d;
  }
}

TEST(RowKernel, Product) {
  Draws draws;
  for (const size_t d : {1, 3, 4, 6, 9}) {
    for (const size_t outputs : {1, 2, 3, 4, 9}) {
      const Matrix a = draws.matrix<double>(outputs, d);
      const Matrix x = draws.matrix<double>(1, d);
      std::vector<double> out = unwritten<double>(outputs + spare_outputs);
      kernels().row.product(x.as<double>().data(), d, panels_of<double>(a).data(), outputs,
                            out.data());
      out.resize(outputs);
      EXPECT_TRUE(agree(as_matrix(out, outputs), applied(a, x), rounding<double>))
          << "d " << d << ", outputs " << outputs;
    }
  }
}

}  // namespace
}  // namespace fastbayes::detail::tests
