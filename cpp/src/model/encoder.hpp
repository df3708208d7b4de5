// A learned encoding: the map from a user's columns to the features that the Gaussians are over.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "fastbayes/column_map.hpp"
#include "fastbayes/encoding.hpp"
#include "kernels/table.hpp"
#include "model/levels.hpp"

namespace fastbayes::detail {

using internal::ColumnMap;
using internal::FeatureMap;

// What defines an encoder. To change one, copy its parts and edit them.
struct EncoderParts {
  Encoding encoding = Encoding::linear;
  // Whether NaN is a gap, and not an error.
  bool takes_gaps = false;
  // Empty, or one for each column.
  std::vector<std::string> names = {};
  std::vector<ColumnMap> columns = {};
  // Whether ranks go on beyond their knots, as they do in the test for outliers.
  bool extends_ranks = false;
};

// The features are those of the first column, then those of the second, and so on.
struct Encoder : EncoderParts {
  // Throws unless the parts fit together, since they may come from a file.
  explicit Encoder(EncoderParts parts);

  std::size_t features() const { return starts.back(); }

  // Column j has the features from starts[j] up to starts[j + 1].
  std::vector<std::size_t> starts;
  // One for each column.
  std::vector<LevelIndex> indices;
  // One for each feature. Those of features without knots are empty.
  std::vector<Polyline> polylines;
};

// "column 3", or "column 'age'".
std::string column_name(const std::vector<std::string>& names, std::size_t j);

Polyline polyline_through(const std::vector<double>& knots, const std::vector<double>& values);

}  // namespace fastbayes::detail
