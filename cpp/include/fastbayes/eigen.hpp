// Lets the application pass its own Eigen matrices, without copying them. fastbayes.hpp does not
// include this header, and the library neither sees nor depends on this copy of Eigen.
#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <stdexcept>
#include <type_traits>

#include "fastbayes/view.hpp"

namespace fastbayes {

/// Views a matrix, map or block of either storage order as rows. A vector type is one row. The
/// matrix must outlive the view.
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

/// Views a vector or row-major matrix as the room for a result, whose size it must have already.
/// Returns a RealOutput for float and double, and an IndexOutput for integers.
/// Throws std::invalid_argument if the elements are not contiguous.
template <class Derived>
auto output(Eigen::DenseBase<Derived>& result) {
  static_assert(Derived::IsVectorAtCompileTime || Derived::IsRowMajor,
                "results are row-major; declare the matrix with Eigen::RowMajor");
  Derived& matrix = result.derived();
  if (matrix.innerStride() != 1 ||
      (matrix.outerSize() > 1 && matrix.outerStride() != matrix.innerSize())) {
    throw std::invalid_argument("the output is not contiguous; use a whole matrix or vector");
  }
  using Output =
      std::conditional_t<std::is_integral_v<typename Derived::Scalar>, IndexOutput, RealOutput>;
  return Output(matrix.data(), static_cast<std::size_t>(matrix.size()));
}

}  // namespace fastbayes
