// Forms each precision as W' W from the whitening matrix, in the padded layout of the kernels for
// gaps.
#include "model/precisions.hpp"

#include <cmath>
#include <vector>

namespace fastbayes::detail {

using std::size_t;

Precisions::Precisions(const Densities& densities)
    : stride(round_up(densities.features, step_rows)),
      padded_count(round_up(densities.count, step_rows)) {
  const Whitening& whitening = densities.whitening;
  const size_t d = densities.features;
  const bool is_full = whitening.type() == CovarianceType::full;
  const size_t count = whitening.shared() ? 1 : densities.count;
  matrices.resize(count * (is_full ? d : 1) * stride);
  for (size_t k = 0; k < count; ++k) {
    if (is_full) {
      const std::vector<double> precision = whitening.precision(k);
      for (size_t i = 0; i < d; ++i)
        std::copy_n(&precision[i * d], d, &matrices[(k * d + i) * stride]);
    } else {
      whitening.for_each_entry(k, [&](size_t /*i*/, size_t j, double coefficient) {
        matrices[k * stride + j] = 2.0 * std::log(coefficient);
      });
    }
  }
  if (!whitening.shared()) return;
  const double* whitened = densities.whitened_means.as<double>();
  std::vector<double> means(whitened, whitened + densities.count * d);
  if (is_full) means = whitening.transposed_times(means);
  pulls.resize(d * padded_count);
  for (size_t at = 0; at < means.size(); ++at) pulls[at % d * padded_count + at / d] = means[at];
}

}  // namespace fastbayes::detail
