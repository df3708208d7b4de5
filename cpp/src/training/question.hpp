// What one pass over the training rows is asked, and the sums that it gives back.
//
// Training goes back and forth between *expecting*, which scores the rows under some Gaussians and
// adds up weighted sums, and *maximising*, which finds better Gaussians from those sums alone. The
// sums of any parts of the rows merge, so the parts may be on several threads or machines.
#pragma once

#include <cstddef>
#include <vector>

#include "estimation/sums.hpp"
#include "model/whitening.hpp"

namespace fastbayes::detail {

// Says which components a row counts in.
enum class Scope : unsigned char {
  nearest_in_own_class,  // It goes wholly to one, as in the first step of EM.
  own_class,             // Each gets the probability that the row came from it, as in EM.
  all_classes            // Each gets the row's pull on its score, as in refinement.
};

// All that one pass needs besides the rows. A component's *score* at a row is its offset less half
// the row's squared distance from its mean.
struct Question {
  Scope scope;
  // Class k has the components from starts[k] up to starts[k + 1].
  std::vector<std::size_t> starts;
  ModelParameters gaussians;
  // These are the factors of the Gaussians' covariances.
  Whitening whitening;
  std::vector<double> offsets;
  // The sums of products are those that a model of this structure needs.
  Structure summed;
  // Under a scope within a class, the rows of the classes that are marked here are passed over.
  std::vector<bool> is_settled = {};
  // Under Scope::all_classes, a class's log-odds are ln(sum(exp(its scores))) / temperature plus
  // its offset.
  double temperature = 1.0;
  std::vector<double> class_offsets = {};
};

// What a pass gives back. Each kind of pass says what it keeps in the two members.
struct PassSums {
  Sums sums = {};
  Aligned<double> totals = {};
};

// Merges the results of two parts of the rows: it joins the moments, and adds the totals.
void absorb(PassSums& into, PassSums from);

// Factors the covariances. One that is all but singular first has its diagonal raised a little.
Whitening factored(ModelParameters& gaussians, const Execution& execution);

}  // namespace fastbayes::detail
