// Hands the public fit_mixture on to EM.
#include "fastbayes/mixture.hpp"

#include "api/access.hpp"
#include "training/em.hpp"

namespace fastbayes {

Model fit_mixture(const Model& plain, MatrixView rows, const LabelColumn& labels,
                  const MixtureOptions& options, Span<const double> weights,
                  const Execution& execution) {
  return detail::Access::model(detail::fit_mixture(detail::Access::state(plain),
                                                   {rows, labels, weights}, options, execution));
}

}  // namespace fastbayes
