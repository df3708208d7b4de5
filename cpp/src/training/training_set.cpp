#include "training/training_set.hpp"

#include <algorithm>
#include <utility>

#include "fastbayes/error.hpp"
#include "support/rows.hpp"
#include "support/text.hpp"
#include "training/decision_pass.hpp"
#include "training/em_pass.hpp"

namespace fastbayes::detail {

using std::size_t;

PassSums expect(const std::vector<ClassRows>& classes, const Question& question,
                const Execution& execution) {
  return question.scope == Scope::all_classes ? expect_in_all_classes(classes, question, execution)
                                              : expect_in_own_class(classes, question, execution);
}

TrainingSet::TrainingSet(const ModelState& model, const LabelledRows& rows, Expect over_all)
    : rows_(rows.rows.rows()), over_all_(std::move(over_all)) {
  check_width(rows.rows, model.moments().n_features);
  classes_ = rows_by_class(rows, model.classes());
  for (size_t k = 0; k < classes_.size(); ++k) {
    if (classes_[k].rows.empty())
      fail("class ", model.classes()[k],
           " has no rows; pass rows of every class, such as those that the model was fitted to");
  }
}

PassSums TrainingSet::expect(const Question& question, const Execution& execution) const {
  return over_all_ ? over_all_(question, execution) : detail::expect(classes_, question, execution);
}

Execution TrainingSet::during(const Execution& whole, size_t phase, size_t phases,
                              bool advances) const {
  if (!whole.progress) return whole;
  return {
      whole.threads, [&whole, phase, phases, advances, rows = rows_](size_t done, size_t total) {
        const double part =
            advances && total != 0 ? static_cast<double>(done) / static_cast<double>(total) : 0.0;
        const double share = (static_cast<double>(phase) + part) / static_cast<double>(phases);
        return whole.progress(
            std::min(rows, static_cast<size_t>(share * static_cast<double>(rows))), rows);
      }};
}

void TrainingSet::report_end(const Execution& whole) const {
  if (whole.progress && !whole.progress(rows_, rows_)) throw Cancelled();
}

}  // namespace fastbayes::detail
