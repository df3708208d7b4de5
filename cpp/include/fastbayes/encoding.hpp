// Names the ways in which fit_table can turn the columns of a raw table into Gaussian features.
#pragma once

namespace fastbayes {

/// All three encode categories and fill gaps, which are missing values. They differ in what they do
/// with numbers. docs/guides/tables.md has the method.
enum class Encoding : unsigned char {
  linear,  ///< Leaves numbers alone.
  ranks,   ///< Replaces each number by the normal score of its rank among the training rows.
  curves  ///< Ranks too, and adds a second feature for a column whose effect is not linear in them.
};

}  // namespace fastbayes
