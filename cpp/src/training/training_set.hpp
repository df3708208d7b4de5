// The rows that EM and refinement learn from, whether or not they are all in this process.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "model/state.hpp"
#include "training/class_rows.hpp"
#include "training/phases.hpp"
#include "training/question.hpp"

namespace fastbayes::detail {

// A function that puts a question to all the rows, wherever they are, and returns their merged
// sums.
using Expect = std::function<PassSums(const Question&, const Execution&)>;

// Returns the sums of these rows, among which a class may have none.
PassSums expect(const std::vector<ClassRows>& classes, const Question& question,
                const Execution& execution);

class TrainingSet {
 public:
  // The rows are over the features of the model's Gaussians, and must outlive this object. With
  // `over_all` they are only a sample, whose weights add up to those of the whole classes.
  // Throws unless each of the model's classes has rows.
  TrainingSet(const ModelState& model, const LabelledRows& rows, Expect over_all = nullptr);

  // Returns the rows that are in this process, class by class.
  const std::vector<ClassRows>& at_hand() const { return classes_; }
  // Returns the sums of all the rows, and not just of those at hand.
  PassSums expect(const Question& question, const Execution& execution) const;

  // Splits a call on these rows into `count` phases. Its progress is told in rows.
  Phases phases(const Execution& whole, std::size_t count) const { return {whole, rows_, count}; }
  // Reports that all the rows are done, and throws Cancelled if the caller then asks to stop.
  void report_end(const Execution& whole) const;

 private:
  std::size_t rows_;
  std::vector<ClassRows> classes_;
  Expect over_all_;
};

}  // namespace fastbayes::detail
