// One question that a model or rule answers about rows, such as predict_proba. The package puts
// every such question in the same two ways, so each is bound just once.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "plain.hpp"

namespace fastbayes::python {

// The arguments of the core's call. An output that the query does not have is empty.
struct Call {
  MatrixView rows;
  const RowInputs& inputs;
  IndexOutput indices;
  RealOutput reals;
  const Execution& execution;
};

// A query gives `width` indices, real numbers or pairs of both for each row. Without a width it
// gives one, and the results have no axis for it.
enum class Gives : unsigned char { indices, reals, pairs };
struct AnswerShape {
  Gives gives;
  std::optional<std::size_t> width = std::nullopt;
};

// What the queries of one model or rule know of it.
struct Subject {
  explicit Subject(const Model& model);
  explicit Subject(const Rule& rule);

  std::size_t features;
  // One row takes roughly this many multiply-adds.
  std::size_t row_work;
  // These put a row, or priors, in order when they are given as a dict.
  Keys feature_names;
  Keys classes;
  bool has_text_levels = false;
  // This holds the model if it has numeric categories, since the package must warn of their unseen
  // levels.
  std::optional<Model> with_numeric_levels;
};

class Query {
 public:
  Query(std::shared_ptr<const Subject> subject, AnswerShape shape,
        std::function<void(const Call&)> run);

  // Returns the same query, but one that gives the items of a 1-D array in place of the indices.
  Query labelled(const py::array& labels) const;

  // Returns the finished answer, if the arguments are plain and the rows few. It returns None if
  // they are not, or if they are bad. The package then reads them, and words any error.
  py::object at_once(py::handle rows, py::handle threads, py::handle priors,
                     py::handle costs) const;
  // Answers a 2-D block into arrays that the package has made. With a table, its items are written
  // in place of their indices. The priors have the shape (n, K), and the costs (n, A, K).
  void fill(const py::array& rows, std::optional<py::array> indices, std::optional<py::array> reals,
            const std::optional<py::array>& table, const CallOptions& options,
            const std::optional<py::array>& priors, const std::optional<py::array>& costs) const;

  // Returns whether some column's levels are text.
  bool reads_text() const { return subject_->has_text_levels; }
  AnswerShape shape() const { return shape_; }
  const std::optional<py::array>& labels() const { return labels_; }

 private:
  py::object answer(const PlainNumbers& rows, const RowInputs& inputs, int threads) const;
  void run(const MatrixView& rows, const RowInputs& inputs, IndexOutput indices, RealOutput reals,
           int threads) const;

  std::shared_ptr<const Subject> subject_;
  AnswerShape shape_;
  std::function<void(const Call&)> run_;
  std::optional<py::array> labels_;
  // This tuple has the labels as scalars, from which the answer for a single row is picked.
  py::object label_scalars_;
  // The core copies labels from this table. There is none if they are objects, or their own
  // indices.
  std::optional<py::array> table_;
  // The core cannot copy labels that are objects, so NumPy takes those by their indices.
  bool labels_are_objects_ = false;
};

}  // namespace fastbayes::python
