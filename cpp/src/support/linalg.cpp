// This file finds dependent columns by Cholesky's method, and leaves eigenvalues and QR to Eigen,
// which no other file includes.
#include "support/linalg.hpp"

#include <Eigen/Core>
#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <algorithm>
#include <cmath>

#include "kernels/table.hpp"
#include "support/aligned.hpp"

namespace fastbayes::detail {
namespace {

using Eigen::Index;
using Eigen::Lower;
using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;

Eigen::Map<const Matrix> as_matrix(const std::vector<double>& values, std::size_t rows) {
  return {values.data(), static_cast<Index>(rows), static_cast<Index>(values.size() / rows)};
}

std::vector<double> as_values(const Matrix& matrix) {
  return {matrix.data(), matrix.data() + matrix.size()};
}

bool is_dependent(double unexplained, double rounding) {
  return !(unexplained > std::min(rounding, most_unexplained));
}

// Returns an orthogonal U for which the rows of U' matrix are orthogonal, the longest first.
// Squaring drowns the short ones beside a long one, so those are found again from what is left.
Matrix principal_rotation(Matrix matrix) {
  // A row is unclear, and is found again, if its squared length is below this share of the
  // longest's.
  constexpr double least_clear_share = 1e-5;
  Matrix rotation = Matrix::Identity(matrix.rows(), matrix.rows());
  // The longest row is never unclear, so each round leaves fewer rows.
  while (matrix.rows() > 1 && !matrix.isZero(0.0)) {
    const Index left = matrix.rows();
    matrix /= matrix.cwiseAbs().maxCoeff();
    const Matrix transposed = matrix.transpose();
    const Eigen::SelfAdjointEigenSolver<Matrix> solver(Matrix(matrix * transposed));
    const Matrix directions = solver.eigenvectors().rowwise().reverse();
    rotation.rightCols(left) = Matrix(rotation.rightCols(left)) * directions;
    const Index unclear =
        (solver.eigenvalues().array() < least_clear_share * solver.eigenvalues()(left - 1)).count();
    matrix = Matrix(directions.rightCols(unclear).transpose()) * matrix;
  }
  return rotation;
}

}  // namespace

void Correlation::write(double* out, std::size_t stride, bool upper_alone) const {
  const std::size_t size = features.size();
  std::vector<double> scales(size);
  for (std::size_t i = 0; i < size; ++i)
    scales[i] = 1.0 / std::sqrt(covariance[features[i] * (d + 1)]);
  for (std::size_t i = 0; i < size; ++i, out += stride) {
    const double* row = covariance + features[i] * d;
    const double scale = scales[i];
    const std::size_t first = upper_alone ? i / step_rows * step_rows : 0;
    for (std::size_t j = first; j < size; ++j) out[j] = row[features[j]] * (scale * scales[j]);
    out[i] = 1.0;
  }
}

std::vector<double> Correlation::matrix() const {
  std::vector<double> values(features.size() * features.size());
  write(values.data(), features.size());
  return values;
}

CholeskyInverse::CholeskyInverse(const Correlation& correlation, const std::vector<double>& noise)
    : left_(round_up(noise.size(), step_rows)),
      // A stride of a multiple of 512 bytes would put a column in just a few sets of the cache.
      stride_(2 * left_ + step_rows),
      work_(left_ * stride_) {
  const std::size_t d = noise.size();
  correlation.write(work_.data(), stride_, true);
  for (std::size_t i = 0; i < d; ++i) work_[i * stride_ + left_ + i] = 1.0;
  kernels().scatter.cholesky({work_.data(), d, left_, stride_}, true);

  // Row i of the inverse is the combination of columns that leaves column i's residual, over that
  // residual's standard deviation. Its squares say how much each column's noise is amplified.
  for (std::size_t i = 0; i < d && exists_; ++i) {
    const auto size = static_cast<Index>(i + 1);
    const double amplified = Eigen::Map<const Vector>(row(i), size)
                                 .cwiseAbs2()
                                 .dot(Eigen::Map<const Vector>(noise.data(), size));
    const double unexplained = std::pow(work_[i * (stride_ + 1)], 2);
    exists_ = !is_dependent(unexplained, amplified * unexplained);
  }
}

std::vector<Dependence> find_dependent(const Correlation& given, const std::vector<double>& noise) {
  if (CholeskyInverse(given, noise).exists()) return {};
  const std::vector<double> correlation = given.matrix();

  const std::size_t d = noise.size();
  // This is Cholesky's method in the columns' own order, passing over dependent ones. Pivoting
  // would be steadier, but would not leave out the last of each dependent set.
  Matrix factor(d, d);
  std::vector<std::size_t> kept;
  std::vector<Dependence> dependent;
  for (std::size_t j = 0; j < d; ++j) {
    const auto rank = static_cast<Index>(kept.size());
    Vector row(rank);
    for (Index i = 0; i < rank; ++i)
      row(i) = correlation[j * d + kept[static_cast<std::size_t>(i)]];
    factor.topLeftCorner(rank, rank).triangularView<Lower>().solveInPlace(row);
    const double unexplained = 1.0 - row.squaredNorm();
    factor.row(rank).head(rank) = row;

    if (unexplained <= most_unexplained) {
      factor.topLeftCorner(rank, rank).transpose().triangularView<Eigen::Upper>().solveInPlace(row);
      std::vector<double> combination(j + 1, 0.0);
      combination[j] = 1.0;
      double rounding = noise[j];
      for (std::size_t i = 0; i < kept.size(); ++i) {
        const double slope = row(static_cast<Index>(i));
        combination[kept[i]] = -slope;
        rounding += slope * slope * noise[kept[i]];
      }
      if (is_dependent(unexplained, rounding)) {
        dependent.push_back({j, std::move(combination)});
        continue;
      }
    }
    factor(rank, rank) = std::sqrt(unexplained);
    kept.push_back(j);
  }
  return dependent;
}

std::vector<double> principal_directions(const std::vector<double>& columns, std::size_t d,
                                         std::size_t count) {
  const Matrix matrix = as_matrix(columns, d);
  const auto wanted = static_cast<Index>(count);
  if (matrix.rows() <= matrix.cols()) return as_values(principal_rotation(matrix).leftCols(wanted));

  const double largest = matrix.cwiseAbs().maxCoeff();
  const Eigen::HouseholderQR<Matrix> qr(Matrix(matrix / (largest > 0.0 ? largest : 1.0)));
  Matrix directions = Matrix::Zero(matrix.rows(), wanted);
  directions.topRows(matrix.cols()) =
      principal_rotation(qr.matrixQR().topRows(matrix.cols()).triangularView<Eigen::Upper>())
          .leftCols(wanted);
  directions.applyOnTheLeft(qr.householderQ());
  return as_values(directions);
}

std::vector<double> eigenvalues(const std::vector<double>& symmetric, std::size_t d) {
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(Matrix(as_matrix(symmetric, d)),
                                                     Eigen::EigenvaluesOnly);
  return as_values(solver.eigenvalues());
}

}  // namespace fastbayes::detail
