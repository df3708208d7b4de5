// Answers for a model with an encoding. Its rows are encoded a block at a time, and each block is
// then a batch like any other, so no scorer knows of encodings.
#pragma once

#include "fastbayes/execution.hpp"
#include "scoring/batch.hpp"
#include "scoring/query.hpp"

namespace fastbayes::detail {

using AnswerFeatures = void (*)(const Query&, const Batch&, const Execution&);

// For a batch whose shapes have been checked.
void answer_raw_rows(const Query& query, const Batch& batch, const Execution& execution,
                     AnswerFeatures answer_features);

// As Model::encode.
void encode_rows(const Encoder& encoder, const MatrixView& rows, const RealSink& out,
                 const Execution& execution);

}  // namespace fastbayes::detail
