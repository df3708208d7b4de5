// This source of raw scores is for rows with gaps. It puts a GapFiller's steps around the dense
// one.
#pragma once

#include "scoring/gap_filler.hpp"
#include "scoring/raw_scores.hpp"

namespace fastbayes::detail {

// The rows that it scores must be the filler's values().
class FilledScores final : public DenseScores<double> {
 public:
  FilledScores(const Query& query, const Plan<double>& plan, std::size_t tile_rows,
               GapFiller& filler)
      : DenseScores(query, plan, tile_rows), filler_(filler) {}

  std::optional<bool> find(const TileRows& rows, const Ranking<double>& out) override {
    filler_.start_tile(rows.first, rows.count);
    return DenseScores::find(rows, out);
  }

  // The limits depend on each row's number of gaps, so they are subtracted from the distances here,
  // and what is left is compared with zero.
  OutlierTest<double> outlier_test(const TileRows& rows, Tile<double> raw) override {
    return {filler_.beyond_limits(DenseScores::outlier_test(rows, raw).values),
            query_.densities().zeros.as<double>()};
  }

 protected:
  void find_by(Method method, const TileRows& rows, Tile<double> out) override {
    const Densities& densities = query_.densities();
    if (densities.whitening.shared()) {
      DenseScores::find_by(method, rows, out);
    } else {
      filler_.distances(load(rows, out.strips, densities.zeros.as<double>()), work_, out.data);
    }
    filler_.correct(method, out);
  }

  // A filled value may happen to equal the one that marks a gap, so no mark is looked for.
  Tile<double> load(const TileRows& rows, std::size_t strips, const double* centre) override {
    kernels_.load(rows.source(), centre, work_, features_);
    return {features_, strips, query_.features()};
  }

 private:
  GapFiller& filler_;
};

}  // namespace fastbayes::detail
