#pragma once

namespace fastbayes {

/// How a model turns the columns of a raw table into Gaussian features. All three encode categories
/// and fill gaps, and they differ in what they do with numbers. docs/guides/tables.md has the
/// method.
enum class Encoding : unsigned char {
  linear,  ///< Leaves numbers alone.
  ranks,   ///< Replaces each number by the normal score of its rank among the training rows.
  curves   ///< As ranks, with a second feature for a column whose effect is not linear in that.
};

}  // namespace fastbayes
