// Names the ways in which fit_table can turn the columns of a raw table into Gaussian features.
#pragma once

namespace fastbayes {

/// Every encoding handles categories and fills gaps, which are missing values. They differ in what
/// they do with numbers. docs/guides/tables.md has the method.
enum class Encoding : unsigned char {
  linear,  ///< Leaves numbers alone.
  ranks,   ///< Replaces each number by the normal score of its rank among the training rows.
  curves   ///< Does as ranks does, and adds a feature where a column's effect bends.
};

}  // namespace fastbayes
