// Views of the application's own Eigen matrices. fastbayes.hpp does not include this, and the
// library neither sees nor depends on this copy of Eigen.
#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <stdexcept>
#include <type_traits>

#include "fastbayes/view.hpp"

namespace fastbayes {

/// A matrix, map or block of either storage order. A vector type is one row.
template <class Derived>
MatrixView view(const Eigen::DenseBase<Derived>& rows) {
  static_assert((Derived::Flags & Eigen::DirectAccessBit) != 0,
                "an expression has no memory to view; assign it to a matrix first");
  const Derived& matrix = rows.derived();
  if constexpr (Derived::IsVectorAtCompileTime) {
    return {matrix.data(), 1, static_cast<std::size_t>(matrix.size()), 0, matrix.innerStride()};
  } else {
    return {matrix.data(), static_cast<std::size_t>(matrix.rows()),
            static_cast<std::size_t>(matrix.cols()), matrix.rowStride(), matrix.colStride()};
  }
}

/// A vector or row-major matrix that has the result's size already: a RealOutput for float and
/// double, and an IndexOutput for integers. One that is not contiguous throws
/// std::invalid_argument.
template <class Derived>
auto output(Eigen::DenseBase<Derived>& result) {
  static_assert(Derived::IsVectorAtCompileTime || Derived::IsRowMajor,
                "results are row-major; declare the matrix with Eigen::RowMajor");
  Derived& matrix = result.derived();
  if (matrix.innerStride() != 1 ||
      (matrix.outerSize() > 1 && matrix.outerStride() != matrix.innerSize())) {
    throw std::invalid_argument("the output has gaps; use a whole matrix or vector");
  }
  using Output =
      std::conditional_t<std::is_integral_v<typename Derived::Scalar>, IndexOutput, RealOutput>;
  return Output(matrix.data(), static_cast<std::size_t>(matrix.size()));
}

}  // namespace fastbayes
