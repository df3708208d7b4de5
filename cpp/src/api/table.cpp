// Defines fit_table, and the private calls about encodings that tuning and the exports need.
#include "fastbayes/table.hpp"

#include <algorithm>
#include <cmath>

#include "api/access.hpp"
#include "fastbayes/internal.hpp"
#include "model/encoded_models.hpp"
#include "model/encoding_rounding.hpp"
#include "model/size.hpp"
#include "support/rows.hpp"
#include "training/learn_encoding.hpp"
#include "training/table_fit.hpp"

namespace fastbayes {

using detail::Access;

Model fit_table(MatrixView rows, const LabelColumn& labels, const TableOptions& options,
                Span<const double> weights, const Execution& execution) {
  return Access::model(detail::fit_table({rows, labels, weights}, options, execution));
}

internal::EncodedRows internal::encode_for_validation(MatrixView rows, const LabelColumn& labels,
                                                      const TableOptions& options,
                                                      Span<const double> weights,
                                                      const Execution& execution) {
  const detail::LabelledRows data{rows, labels, weights};
  return detail::LearnedEncoding(data, options, execution)
      .encoded_rows(detail::LearnedEncoding::Weightless::held_out, execution);
}

std::pair<std::size_t, std::size_t> internal::encoding_size(MatrixView rows,
                                                            const LabelColumn& labels,
                                                            const TableOptions& options,
                                                            Span<const double> weights,
                                                            const Execution& execution) {
  const detail::LabelledRows data{rows, labels, weights};
  const detail::Encoder encoder(detail::LearnedEncoding(data, options, execution).encoder());
  return {encoder.features(), detail::count_encoder_parameters(encoder)};
}

const std::vector<internal::ColumnMap>& internal::column_maps(const Model& model) {
  static const std::vector<ColumnMap> none;
  return model.encoding() ? Access::state(model).encoder->columns : none;
}

Model internal::outlier_model(const Model& model) {
  return model.encoding() ? Access::model(detail::outlier_model(Access::state(model))) : model;
}

double internal::encoding_rounding(const Model& model) {
  return model.encoding() ? detail::encoding_rounding(Access::state(model)) : 0.0;
}

std::vector<std::pair<std::size_t, double>> internal::unseen_numbers(const Model& model,
                                                                     MatrixView rows) {
  std::vector<std::pair<std::size_t, double>> found;
  const std::vector<ColumnMap>& columns = column_maps(model);
  for (std::size_t j = 0; j < std::min(columns.size(), rows.columns()); ++j) {
    const detail::LevelIndex& index = Access::state(model).encoder->indices[j];
    if (columns[j].levels.empty() || index.is_text()) continue;
    const MatrixView column = detail::column_of(rows, j);
    for (std::size_t row = 0; row < rows.rows(); ++row) {
      double value = 0.0;
      detail::read_row(column, row, &value);
      if (index.place_of(value) == detail::unseen_level) found.emplace_back(j, value);
    }
  }
  return found;
}

}  // namespace fastbayes
