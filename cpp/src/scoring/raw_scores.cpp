// Defines the dense, fused, projected and stored sources. The one for rows with gaps is in
// filled_scores.hpp.
#include "scoring/raw_scores.hpp"

#include <stdexcept>
#include <type_traits>

namespace fastbayes::detail {

using std::size_t;

template <class T>
OutlierTest<T> RawScores<T>::outlier_test(const TileRows& /*rows*/, Tile<T> /*raw*/) {
  throw std::logic_error("these scores have no distances to find outliers by");
}

template <class T>
DenseScores<T>::DenseScores(const Query& query, const Plan<T>& plan, size_t tile_rows)
    : query_(query), plan_(plan), kernels_(tile_kernels<T>()), tile_rows_(tile_rows) {
  arena_.allocate([&](auto place) {
    place(features_, tile_rows * query.features());
    place(work_, tile_rows * query.features());
    place(distances_, plan.distance_method != plan.method ? tile_rows * query.gaussians() : 0);
  });
}

template <class T>
std::optional<bool> DenseScores<T>::find(const TileRows& rows, const Ranking<T>& out) {
  find_by(plan_.method, rows, out.raw);
  return std::nullopt;
}

template <class T>
OutlierTest<T> DenseScores<T>::outlier_test(const TileRows& rows, Tile<T> raw) {
  Tile<T> squared = raw;
  if (plan_.distance_method != plan_.method) {
    squared.data = distances_;
    find_by(plan_.distance_method, rows, squared);
  }
  return {squared, query_.policy->outlier_limits.template as<T>()};
}

template <class T>
void DenseScores<T>::find_by(Method method, const TileRows& rows, Tile<T> out) {
  const Densities& densities = query_.densities();
  const CovarianceType type = densities.whitening.type();
  const Tile<T> x = load(rows, out.strips, densities.origin<T>(method));
  if (method == Method::linear) {
    kernels_.product(x, densities.linear_panels.as<T>(), true, out, upcoming(rows));
  } else if (method == Method::whitened) {
    (type == CovarianceType::full ? kernels_.triangular_product : kernels_.diagonal_product)(
        x, densities.coefficients.as<T>(), work_);
    kernels_.spherical_distances({work_, x.strips, x.lines, x.spare_rows},
                                 densities.whitened_gaussians<T>(), out.data, upcoming(rows));
  } else {
    tile_distances(kernels_, type, x, densities.gaussians<T>(), work_, out.data, upcoming(rows));
  }
}

template <class T>
Tile<T> DenseScores<T>::load(const TileRows& rows, size_t strips, const T* centre) {
  const Tile<T> x{features_, strips, query_.features(), strips * kernels_.strip_rows - rows.count};
  load_centred(kernels_, query_, rows.source(), centre, work_, x);
  return x;
}

template <class T>
Upcoming DenseScores<T>::upcoming(const TileRows& rows) const {
  return upcoming_rows(rows.batch, rows.first, tile_rows_);
}

namespace {

// Finds and ranks the linear scores of a few classes straight from the caller's rows. A batch that
// does not fill one vector goes the dense way, which has the same bits.
template <class T>
class FusedScores final : public DenseScores<T> {
 public:
  using DenseScores<T>::DenseScores;

  std::optional<bool> find(const TileRows& rows, const Ranking<T>& out) override {
    const TileKernels<T>& tile = this->kernels_;
    if (rows.first + rows.count < tile.vector_rows) return DenseScores<T>::find(rows, out);
    const Densities& densities = this->query_.densities();
    return tile.fused_linear(rows.source(), densities.centre.as<T>(),
                             densities.linear_panels.as<T>(), out);
  }
};

// Finds the rows' coordinates on Fisher's axes. They are ranked only because that finds NaN and
// overflow.
class ProjectedScores final : public DenseScores<double> {
 public:
  using DenseScores::DenseScores;

  std::optional<bool> find(const TileRows& rows, const Ranking<double>& out) override {
    const FisherAxes& axes = query_.model->axes();
    kernels_.product(load(rows, out.raw.strips, axes.centre.data()), axes.panels.data(), false,
                     out.raw, upcoming(rows));
    return kernels_.argmax(out.raw, {1, query_.densities().zeros.as<double>()}, out.index,
                           out.best);
  }
};

// Only transposes the rows, since they are the classes' log-likelihoods already.
template <class T>
class StoredScores final : public RawScores<T> {
 public:
  explicit StoredScores(size_t classes)
      : zeros_(classes), staging_(tile_kernels<T>().strip_rows * classes) {}

  std::optional<bool> find(const TileRows& rows, const Ranking<T>& out) override {
    tile_kernels<T>().load(rows.source(), zeros_.data(), staging_.data(), out.raw.data);
    return std::nullopt;
  }

 private:
  Aligned<T> zeros_;
  Aligned<T> staging_;
};

}  // namespace

template <class T>
std::unique_ptr<RawScores<T>> make_raw_scores(const Query& query, const Plan<T>& plan,
                                              const MatrixView& like, size_t tile_rows) {
  switch (tile_source_for(query, plan, like)) {
    case TileSource::dense: break;
    case TileSource::fused: return std::make_unique<FusedScores<T>>(query, plan, tile_rows);
    case TileSource::stored: return std::make_unique<StoredScores<T>>(query.classes());
    case TileSource::projected:
      if constexpr (std::is_same_v<T, double>)
        return std::make_unique<ProjectedScores>(query, plan, tile_rows);
  }
  return std::make_unique<DenseScores<T>>(query, plan, tile_rows);
}

template class RawScores<float>;
template class RawScores<double>;
template class DenseScores<float>;
template class DenseScores<double>;
template std::unique_ptr<RawScores<float>> make_raw_scores(const Query&, const Plan<float>&,
                                                           const MatrixView&, size_t);
template std::unique_ptr<RawScores<double>> make_raw_scores(const Query&, const Plan<double>&,
                                                            const MatrixView&, size_t);

}  // namespace fastbayes::detail
