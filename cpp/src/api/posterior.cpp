#include "fastbayes/posterior.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <utility>

#include "api/access.hpp"
#include "support/checks.hpp"
#include "support/probability_rows.hpp"

namespace fastbayes {

void posterior(MatrixView likelihoods, std::vector<double> priors, RealOutput out,
               const Execution& execution) {
  const std::size_t classes = likelihoods.columns();
  if (classes == 0) detail::fail("there are no likelihoods; give one for each class");
  detail::check_class_count(classes);
  priors = detail::checked_priors(std::move(priors), detail::numbered_labels(classes));
  const detail::RealSink sink = detail::Access::sink(out);
  detail::check_output(sink, likelihoods.rows(), classes);

  detail::for_each_probability_row(
      likelihoods, "likelihoods", 0, execution,
      [&](std::size_t row, double* values, double* /*scratch*/) {
        // Scaled so that the largest product is near 1, however small the likelihoods are.
        int largest = INT_MIN;
        for (std::size_t k = 0; k < classes; ++k) {
          if (values[k] == 0.0 || priors[k] == 0.0) continue;
          largest = std::max(largest, std::ilogb(values[k]) + std::ilogb(priors[k]));
        }
        if (largest == INT_MIN) {
          detail::fail("row ", row,
                       " has zero likelihood in every class that has a prior above 0, ",
                       "so it has no posterior");
        }
        double total = 0.0;
        for (std::size_t k = 0; k < classes; ++k) {
          int likelihood_exponent = 0;
          int prior_exponent = 0;
          const double product =
              std::frexp(values[k], &likelihood_exponent) * std::frexp(priors[k], &prior_exponent);
          values[k] = std::ldexp(product, likelihood_exponent + prior_exponent - largest);
          total += values[k];
        }
        for (std::size_t k = 0; k < classes; ++k) values[k] /= total;
        detail::write_reals(sink, row * classes, values, classes);
      });
}

}  // namespace fastbayes
