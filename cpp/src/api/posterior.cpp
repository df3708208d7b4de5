// Applies Bayes' rule row by row, scaled so that tiny likelihoods do not underflow.
#include "fastbayes/posterior.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <utility>

#include "api/access.hpp"
#include "fastbayes/error.hpp"
#include "support/checks.hpp"
#include "support/probability_rows.hpp"

namespace fastbayes {

namespace {

std::vector<double> priors_for(MatrixView rows, std::vector<double> priors,
                               const detail::RealSink& out) {
  const std::size_t classes = rows.columns();
  if (classes == 0) detail::fail("there are no likelihoods; give one for each class");
  detail::check_class_count(classes);
  detail::check_output(out, rows.rows(), classes);
  return detail::checked_priors(std::move(priors), detail::numbered_labels(classes));
}

[[noreturn]] void refuse_impossible(std::size_t row) {
  detail::fail("row ", row, " has zero likelihood in every class that has a prior above 0, ",
               "so it has no posterior");
}

}  // namespace

void posterior_from_logs(MatrixView log_likelihoods, std::vector<double> priors, RealOutput out,
                         const Execution& execution) {
  const detail::RealSink sink = detail::Access::sink(out);
  priors = priors_for(log_likelihoods, std::move(priors), sink);
  const std::size_t classes = priors.size();
  for (double& prior : priors) prior = std::log(prior);
  detail::for_each_row(log_likelihoods, 0, execution,
                       [&](std::size_t row, double* values, double* /*scratch*/) {
                         for (std::size_t k = 0; k < classes; ++k) {
                           if (!(values[k] < HUGE_VAL)) throw NonFiniteError(row, k, values[k]);
                           if (std::isinf(priors[k])) values[k] = priors[k];
                         }
                         // The greatest is subtracted first, since a log-likelihood that sums many
                         // rows is so large that it would round the priors away.
                         const double greatest = *std::max_element(values, values + classes);
                         if (std::isinf(greatest)) refuse_impossible(row);
                         for (std::size_t k = 0; k < classes; ++k)
                           values[k] = (values[k] - greatest) + priors[k];
                         const double best = *std::max_element(values, values + classes);
                         double total = 0.0;
                         for (std::size_t k = 0; k < classes; ++k)
                           total += values[k] = std::exp(values[k] - best);
                         for (std::size_t k = 0; k < classes; ++k) values[k] /= total;
                         detail::write_reals(sink, row * classes, values, classes);
                       });
}

void posterior(MatrixView likelihoods, std::vector<double> priors, RealOutput out,
               const Execution& execution) {
  const detail::RealSink sink = detail::Access::sink(out);
  priors = priors_for(likelihoods, std::move(priors), sink);
  const std::size_t classes = priors.size();
  detail::for_each_probability_row(
      likelihoods, "likelihoods", 0, execution,
      [&](std::size_t row, double* values, double* /*scratch*/) {
        // The products are scaled so that the largest is near 1, however small the likelihoods are.
        int largest = INT_MIN;
        for (std::size_t k = 0; k < classes; ++k) {
          if (values[k] == 0.0 || priors[k] == 0.0) continue;
          largest = std::max(largest, std::ilogb(values[k]) + std::ilogb(priors[k]));
        }
        if (largest == INT_MIN) refuse_impossible(row);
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
