// Each thread encodes a block into a buffer of its own, and scores it while it is in the cache. A
// rule with outliers encodes the block a second time, for the model that finds them.
#include "scoring/raw_rows.hpp"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "fastbayes/error.hpp"
#include "model/encode.hpp"
#include "scoring/plan.hpp"
#include "scoring/work.hpp"
#include "support/arena.hpp"
#include "support/parallel.hpp"
#include "support/rows.hpp"
#include "support/scratch.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// A block of this many numbers stays in the second-level cache until it is scored. A decision takes
// longer blocks where memory allows, since the shortcut needs a few thousand rows to pay.
constexpr size_t cached_block_numbers = size_t{1} << 15;
constexpr size_t most_block_numbers = size_t{1} << 19;
constexpr size_t decision_block_rows = 8192;
// Blocks are at least half this long. A shorter one could take the row path, and so get other bits.
constexpr size_t least_block_rows = 48;
static_assert(least_block_rows / 2 > most_rows_at_once);
// Encoding a value takes about as long as this many operations of scoring.
constexpr double encoding_operations = 30;

// Scores blocks of one batch, in room that its caller provides.
class RawBlockScorer {
 public:
  RawBlockScorer(const Query& query, const Batch& batch, AnswerFeatures answer_features)
      : query_(query), batch_(batch), answer_features_(answer_features) {}

  // Returns the doubles that a block needs: its features, and then two indices for each row.
  size_t room_for(size_t rows) const {
    static_assert(2 * sizeof(std::int32_t) <= sizeof(double));
    return feature_room(rows) + rows;
  }

  void score(size_t first, size_t count, double* room, const Execution& execution) const {
    Query over_features = query_;
    if (query_.policy != nullptr) over_features.policy = &query_.encoded_policies->deciding;
    BatchViews views;
    Batch block = part_of(batch_, first, count, views);
    block.rows = encoded(*query_.model->encoder, first, count, room);
    if (!query_.finds_outliers()) return answer_block(over_features, block, first, execution);

    // The actions and the verdicts on outliers are found apart, and merged before they are written.
    auto* actions = static_cast<std::int32_t*>(static_cast<void*>(room + feature_room(count)));
    const IndexSink out = std::exchange(block.indices, sink_for(actions, count));
    answer_block(over_features, block, first, execution);
    std::int32_t* verdicts = actions + count;
    find_outliers(first, count, room, verdicts, execution);
    const EncodedPolicies& policies = *query_.encoded_policies;
    for (size_t i = 0; i < count; ++i) {
      if (query_.policy->options.nodata && actions[i] == policies.deciding.nodata_index()) {
        actions[i] = query_.policy->nodata_index();
      } else if (verdicts[i] == policies.finding_outliers->outlier_index()) {
        actions[i] = query_.policy->outlier_index();
        const double no_risk = std::numeric_limits<double>::quiet_NaN();
        if (query_.width() != 0) write_reals(block.reals, i, &no_risk, 1);
      }
    }
    write_indices(out, 0, actions, count);
  }

 private:
  // A block is stored feature by feature. In float64 each feature gets an odd number of cache
  // lines, which keeps the features out of each other's cache sets.
  static size_t padded(size_t rows) {
    constexpr size_t doubles_per_line = 8;
    return rows == 1 ? 1 : round_up(rows, 2 * doubles_per_line) + doubles_per_line;
  }
  size_t feature_room(size_t rows) const { return padded(rows) * query_.features(); }

  static IndexSink sink_for(std::int32_t* indices, size_t count) {
    return {indices, count, sizeof *indices, std::numeric_limits<std::int32_t>::max()};
  }

  MatrixView encoded(const Encoder& encoder, size_t first, size_t count, double* room) const {
    const FeatureSink sink{room, batch_.rows.type() == ScalarType::float32, 1, padded(count)};
    encode(encoder, query_.policy, batch_.rows, first, count, sink);
    return sink.view(count, encoder.features());
  }

  // An error must name the row by its number in the whole batch.
  void answer_block(const Query& query, const Batch& block, size_t first,
                    const Execution& execution) const {
    try {
      answer_features_(query, block, execution);
    } catch (const RowInputError& error) {
      throw RowInputError(first + error.row(), error.problem());
    }
  }

  void find_outliers(size_t first, size_t count, double* room, std::int32_t* verdicts,
                     const Execution& execution) const {
    const EncodedPolicies& policies = *query_.encoded_policies;
    const ModelState& model = *policies.for_outliers;
    answer_features_(
        {Quantity::decision, &model, &*policies.finding_outliers, &policies.outlier_marginals},
        {encoded(*model.encoder, first, count, room), {}, sink_for(verdicts, count)},
        unreported(execution));
  }

  const Query& query_;
  const Batch& batch_;
  AnswerFeatures answer_features_;
};

size_t rows_in_a_block(const Query& query) {
  const size_t d = query.features();
  const size_t for_shortcut = query.quantity == Quantity::decision && query.gaussians() > 2
                                  ? std::min(decision_block_rows, most_block_numbers / d)
                                  : 0;
  return std::max({least_block_rows, cached_block_numbers / d, for_shortcut});
}

}  // namespace

void answer_raw_rows(const Query& query, const Batch& batch, const Execution& execution,
                     AnswerFeatures answer_features) {
  const RawBlockScorer scorer(query, batch, answer_features);
  const size_t rows = batch.rows.rows();
  if (rows == 0) return;
  if (rows <= least_block_rows) {
    return with_scratch(scorer.room_for(rows),
                        [&](double* room) { scorer.score(0, rows, room, execution); });
  }
  const double row_operations =
      encoding_operations * static_cast<double>(query.features()) +
      2.0 * static_cast<double>(products_per_row(query, *method_for(query, Precision::float64)));
  const size_t workers = count_workers(execution, divide_up(rows, least_block_rows),
                                       row_operations * static_cast<double>(rows));
  const size_t blocks = std::max(workers, divide_up(rows, rows_in_a_block(query)));
  std::vector<Arena> arenas(workers);
  std::vector<double*> rooms(workers, nullptr);
  run_tasks(blocks, workers, execution, rows, [&](size_t block, size_t worker) {
    if (rooms[worker] == nullptr) {
      arenas[worker].allocate(
          [&](auto place) { place(rooms[worker], scorer.room_for(divide_up(rows, blocks))); });
    }
    const size_t first = block * (rows / blocks) + std::min(block, rows % blocks);
    const size_t count = rows / blocks + (block < rows % blocks ? 1 : 0);
    scorer.score(first, count, rooms[worker], within_task());
  });
}

void encode_rows(const Encoder& encoder, const MatrixView& rows, const RealSink& out,
                 const Execution& execution) {
  check_columns(encoder, rows);
  check_output(out, rows.rows(), encoder.features());
  check_threads(execution);
  const FeatureSink sink{out.data, out.single, encoder.features(), 1};
  if (rows.rows() == 1) return encode(encoder, nullptr, rows, 0, 1, sink);
  const size_t step = std::max(least_block_rows, cached_block_numbers / encoder.features());
  const size_t blocks = divide_up(rows.rows(), step);
  const double operations = encoding_operations * static_cast<double>(out.size);
  run_tasks(blocks, count_workers(execution, blocks, operations), execution, rows.rows(),
            [&](size_t block, size_t /*worker*/) {
              const size_t first = block * step;
              encode(encoder, nullptr, rows, first, std::min(step, rows.rows() - first),
                     sink.from_row(first));
            });
}

}  // namespace fastbayes::detail
