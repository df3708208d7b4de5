// Holds a learned encoding, which maps a user's columns to the features that the Gaussians are
// over.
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

// These parts define an encoder. To change one, copy its parts and edit them.
struct EncoderParts {
  Encoding encoding = Encoding::linear;
  // This tells whether NaN is a gap, and not an error.
  bool takes_gaps = false;
  // The names are empty, or one for each column.
  std::vector<std::string> names = {};
  std::vector<ColumnMap> columns = {};
  // This tells whether ranks go on beyond their knots, as they do in the test for outliers.
  bool extends_ranks = false;
};

// The features are those of the first column, then those of the second, and so on.
struct Encoder : EncoderParts {
  // Throws unless the parts fit together, since they may come from a file.
  explicit Encoder(EncoderParts parts);

  std::size_t features() const { return starts.back(); }

  // Column j has the features from starts[j] up to starts[j + 1].
  std::vector<std::size_t> starts;
  // Each column has an index of its levels.
  std::vector<LevelIndex> indices;
  // Each feature has a polyline, which is empty if it has no knots.
  std::vector<Polyline> polylines;
};

// Names a column for a message, as "column 3" or "column 'age'".
std::string column_name(const std::vector<std::string>& names, std::size_t j);

Polyline polyline_through(const std::vector<double>& knots, const std::vector<double>& values);

}  // namespace fastbayes::detail
