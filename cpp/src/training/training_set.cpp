// Sends a question to the pass that its scope calls for, or to the rows that lie elsewhere.
#include "training/training_set.hpp"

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

void TrainingSet::report_end(const Execution& whole) const {
  if (whole.progress && !whole.progress(rows_, rows_)) throw Cancelled();
}

}  // namespace fastbayes::detail
