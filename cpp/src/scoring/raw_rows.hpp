// Answers for a model with an encoding. Its rows are encoded a block at a time, and each block is
// then a batch like any other, so no scorer knows of encodings.
#pragma once

#include "fastbayes/execution.hpp"
#include "scoring/batch.hpp"
#include "scoring/query.hpp"

namespace fastbayes::detail {

// A function of this type answers for a block of encoded rows. It is passed in, so that this file
// and answer.cpp do not call each other in a circle.
using AnswerFeatures = void (*)(const Query&, const Batch&, const Execution&);

// The batch's shapes must have been checked.
void answer_raw_rows(const Query& query, const Batch& batch, const Execution& execution,
                     AnswerFeatures answer_features);

// Checks the shapes, and writes each row's features, for Model::encode.
void encode_rows(const Encoder& encoder, const MatrixView& rows, const RealSink& out,
                 const Execution& execution);

}  // namespace fastbayes::detail
