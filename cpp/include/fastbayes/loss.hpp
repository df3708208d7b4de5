// Declares what actions cost, and decides from the posteriors of any classifier.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "fastbayes/execution.hpp"
#include "fastbayes/export.hpp"
#include "fastbayes/label.hpp"
#include "fastbayes/view.hpp"

namespace fastbayes {
namespace detail {
struct Costs;
template <class T>
class Lazy;
}  // namespace detail

/// Says what the rows of a loss matrix stand for. It has no default, as a transposed loss gives
/// wrong decisions without any sign.
enum class LossRows : unsigned char { actions, classes };

/// Holds the cost of each of A actions for each of K classes. It is immutable, and safe to share
/// between threads.
class FASTBAYES_API Loss {
 public:
  /// Copies the costs. Without classes, the loss follows the order of the model's. Without actions,
  /// a square loss takes the classes as its actions, and any other numbers them from 0.
  /// Throws std::invalid_argument if a cost is not finite, or labels are repeated or do not fit the
  /// matrix.
  Loss(MatrixView costs, LossRows rows, std::vector<Label> actions = {},
       std::vector<Label> classes = {});

  /// Returns the loss under which every error costs 1. A reject cost adds the action "reject".
  /// Throws std::invalid_argument if a class is repeated or has that name, or that cost is not
  /// finite, and LabelTypeError for mixed labels.
  static Loss zero_one(std::vector<Label> classes, std::optional<double> reject = std::nullopt);

  std::size_t n_actions() const noexcept { return costs_.size() / n_classes_; }
  std::size_t n_classes() const noexcept { return n_classes_; }
  /// Returns the A x K costs. That of action a for class k is at a * K + k.
  const std::vector<double>& costs() const noexcept { return costs_; }
  /// The list is empty for a square loss that has no labels.
  const std::vector<Label>& actions() const noexcept { return actions_; }
  /// The list is empty if no classes were given.
  const std::vector<Label>& classes() const noexcept { return classes_; }

  /// Writes n x A risks, sum_k cost(a, k) P(k | x), from the n x K posteriors of any classifier.
  /// Throws std::invalid_argument for wrong sizes, or rows that are not probabilities.
  void risk(MatrixView posteriors, RealOutput out, const Execution& execution = {}) const;
  /// Writes n indices, each that of the action of least risk.
  /// Throws as risk does.
  void decide_index(MatrixView posteriors, IndexOutput out, const Execution& execution = {}) const;

 private:
  friend struct detail::Access;
  std::shared_ptr<const detail::Costs> packed() const;

  std::size_t n_classes_;
  std::vector<double> costs_;
  std::vector<Label> actions_;
  std::vector<Label> classes_;
  std::shared_ptr<const detail::Lazy<detail::Costs>> packed_;
};

}  // namespace fastbayes
