// Fits a Model to a raw table, which may have categories, gaps and skewed amounts.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fastbayes/encoding.hpp"
#include "fastbayes/execution.hpp"
#include "fastbayes/export.hpp"
#include "fastbayes/label.hpp"
#include "fastbayes/mixture.hpp"
#include "fastbayes/model.hpp"
#include "fastbayes/moments.hpp"
#include "fastbayes/structure.hpp"
#include "fastbayes/view.hpp"

namespace fastbayes {

struct TableOptions {
  Encoding encoding = Encoding::ranks;
  /// Give a name for each column, or none.
  std::vector<std::string> feature_names = {};
  /// Give a list for each column: the levels of a category, or an empty list for a plain number. If
  /// no column is a category, the lists may be left out. A row holds a text level as its place in
  /// this list, and any other level as itself. A column has up to 65,536 levels, and text has from
  /// 1 to 1,000 bytes, none of them 0.
  std::vector<std::vector<Label>> levels = {};
  Structure structure = {};
  EstimateOptions estimate = {};
  /// By default each class is one Gaussian. The seed also deals the rows into the encoding's folds.
  MixtureOptions mixture = {{1}};
  /// A row may have a group, such as its patient, whose rows then stay in one of those folds. Give
  /// groups if a category tends to be the same within a group, or the model will trust it too much.
  std::vector<std::uint32_t> groups = {};
  /// With a strength, the model gets this temperature and is then refined, as by Model::refined.
  /// Here each row is encoded without its own label, which matters if a category has rare levels.
  std::optional<double> refinement = {};
  double refinement_temperature = 1.0;
};

/// Learns an encoding of the columns, and fits Gaussians to the encoded rows. The model takes raw
/// rows. NaN is a gap. If `weights` is empty, each is 1. It takes memory for a copy of the encoded
/// rows.
/// Throws NonFiniteError for infinity in a row with weight, RowInputError for a number that is the
/// place of no text level, and otherwise what Moments and fit_mixture do.
FASTBAYES_API Model fit_table(MatrixView rows, const LabelColumn& labels,
                              const TableOptions& options = {}, Span<const double> weights = {},
                              const Execution& execution = {});

}  // namespace fastbayes
