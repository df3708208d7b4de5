// What one block of rows adds to a pass, when the rows are spread over several processes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "estimation/accumulate.hpp"
#include "model/encoder.hpp"
#include "training/question.hpp"

namespace fastbayes::detail {

// What a pass asks of every block. It has all that a block needs to know, so a lost block's sums
// can be found again anywhere.
struct BlockRequest {
  // The kind says what the two members of the PassSums hold.
  enum class Kind : unsigned char {
    survey,          // The totals are those of a Survey.
    moments,         // The sums are the classes' moments of the features.
    column_moments,  // The sums are those of the raw columns, with their gaps filled.
    question         // Both are as the question's scope says.
  };

  Kind kind;
  std::vector<Label> classes;
  Structure structure;
  // The seed, plus the block's number, deals the block's rows into the encoding's folds.
  std::uint64_t seed;
  // This is empty without an encoding. A survey has the declared columns here. Later passes have,
  // for each fold, the encoder that was learned without it.
  std::vector<EncoderParts> encoders = {};
  // For column moments, these K x d numbers stand in for gaps.
  std::vector<double> gap_values = {};
  std::optional<Question> question = {};
};

// Answers the request for one block. The block must have the same `number` in every pass.
PassSums sums_of_block(const BlockRequest& request, const LabelledRows& block, std::size_t number,
                       const Execution& execution);

}  // namespace fastbayes::detail
