// A fit to rows that are spread over several processes, which exchange bytes.
#include "file/passes.hpp"

#include "api/access.hpp"
#include "fastbayes/internal.hpp"
#include "training/table_fit.hpp"

namespace fastbayes::internal {

Model fit_in_passes(MatrixView sample, const LabelColumn& labels, const TableOptions& options,
                    Span<const double> weights, bool encodes,
                    const std::function<Bytes(const Bytes&)>& over_all_blocks,
                    const Execution& execution) {
  const auto run_pass = [&](const detail::BlockRequest& request) {
    const Bytes sums = over_all_blocks(detail::bytes_of(request));
    return detail::pass_sums_from(sums);
  };
  return detail::Access::model(
      detail::fit_in_passes({sample, labels, weights}, options, encodes, run_pass, execution));
}

Bytes sums_of_block(const Bytes& request, MatrixView rows, const LabelColumn& labels,
                    Span<const double> weights, std::size_t number, const Execution& execution) {
  return detail::bytes_of(detail::sums_of_block(detail::request_from(request, execution),
                                                {rows, labels, weights}, number, execution));
}

Bytes merged_sums(const std::vector<Bytes>& parts) {
  detail::PassSums total = detail::pass_sums_from(parts.at(0));
  for (std::size_t i = 1; i < parts.size(); ++i)
    detail::absorb(total, detail::pass_sums_from(parts[i]));
  return detail::bytes_of(total);
}

}  // namespace fastbayes::internal
