// Encodes a block's rows, or fills their gaps, as the request needs, and then sums them.
#include "training/block_pass.hpp"

#include <utility>

#include "support/rows.hpp"
#include "training/column_moments.hpp"
#include "training/encoding_folds.hpp"
#include "training/learn_encoding.hpp"
#include "training/survey.hpp"
#include "training/training_set.hpp"

namespace fastbayes::detail {
namespace {

// Returns the answer to the request's question, or the classes' moments if it has none.
PassSums sums_of_features(const BlockRequest& request, const LabelledRows& features,
                          const Execution& execution) {
  if (!request.question) return {accumulate(features, request.structure, {}, execution)};
  check_width(features.rows, request.question->gaussians.n_features);
  return expect(rows_by_class(features, request.classes), *request.question, execution);
}

}  // namespace

PassSums sums_of_block(const BlockRequest& request, const LabelledRows& block, std::size_t number,
                       const Execution& execution) {
  check_batch(block);
  if (request.encoders.empty()) return sums_of_features(request, block, execution);
  check_width(block.rows, request.encoders.front().columns.size());
  std::vector<WeightedRow> rows = weighted_rows(block, request.classes);
  deal_into_folds(rows, block.rows, {}, request.seed + number);
  if (request.kind == BlockRequest::Kind::survey) {
    const Encoder declared(request.encoders.front());
    check_training_rows(declared, block.rows, rows, execution);
    Survey survey(declared, request.classes.size());
    survey.add(declared, block.rows, rows);
    return {{}, std::move(survey.totals)};
  }
  if (request.kind == BlockRequest::Kind::column_moments) {
    const std::vector<double> filled = with_gaps_as(block.rows, rows, request.gap_values);
    return sums_of_features(request,
                            {MatrixView(filled, block.rows.columns()), block.labels, block.weights},
                            execution);
  }
  const internal::EncodedRows encoded =
      encoded_by_fold(request.encoders, block.rows, rows_by_fold(rows), execution);
  return sums_of_features(request, {encoded.view(), block.labels, block.weights}, execution);
}

}  // namespace fastbayes::detail
