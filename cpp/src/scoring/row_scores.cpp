// The rows are copied and centred in the first half of the room, and then given to the method's row
// kernels. Those work in the second half.
#include "scoring/row_scores.hpp"

#include <limits>
#include <type_traits>

namespace fastbayes::detail {
namespace {

using std::size_t;

constexpr double no_marker = std::numeric_limits<double>::quiet_NaN();

}  // namespace

template <class T>
void find_row_scores(const Query& query, Method method, const Source& rows, T* room, Rows<T> out) {
  const RowKernels<T>& kernel = row_kernels<T>();
  const Densities& densities = query.densities();
  const size_t stride = padded_row(rows.columns);
  const Rows<const T> x{room, rows.rows, rows.columns, stride};
  const Rows<T> work{room + rows.rows * stride, rows.rows, rows.columns, stride};
  const auto load = [&](const T* origin) {
    const Policy* policy = query.policy;
    kernel.load(rows, origin, static_cast<T>(policy != nullptr ? policy->marker : no_marker),
                static_cast<T>(policy != nullptr ? policy->narrow_marker : no_marker),
                {room, rows.rows, rows.columns, stride});
  };
  if constexpr (std::is_same_v<T, double>) {
    if (query.quantity == Quantity::projection) {
      const FisherAxes& axes = query.model->axes();
      load(axes.centre.data());
      return kernel.product(x, axes.panels.data(), out);
    }
  }

  load(densities.origin<T>(method));
  const CovarianceType type = densities.whitening.type();
  if (method == Method::linear) {
    kernel.product(x, densities.linear_panels.as<T>(), out);
  } else if (method == Method::whitened) {
    (type == CovarianceType::full ? kernel.triangular_product : kernel.diagonal_product)(
        x, densities.coefficients.as<T>(), work);
    kernel.spherical_distances({work.data, work.count, work.length, stride},
                               densities.whitened_gaussians<T>(), out);
  } else if (type == CovarianceType::full) {
    kernel.full_distances(x, densities.gaussians<T>(), work.data, out);
  } else {
    (type == CovarianceType::diag ? kernel.diagonal_distances : kernel.spherical_distances)(
        x, densities.gaussians<T>(), out);
  }
}

template void find_row_scores<float>(const Query&, Method, const Source&, float*, Rows<float>);
template void find_row_scores<double>(const Query&, Method, const Source&, double*, Rows<double>);

}  // namespace fastbayes::detail
