// Defines Moments as sums behind a lock. A batch is summed outside the lock and then absorbed, so a
// call that fails changes nothing.
#include "fastbayes/moments.hpp"

#include <utility>

#include "api/access.hpp"
#include "estimation/accumulate.hpp"
#include "estimation/estimate.hpp"
#include "estimation/stream.hpp"
#include "support/checks.hpp"
#include "support/rows.hpp"
#include "support/text.hpp"

namespace fastbayes {

using detail::Sums;
using Lock = std::lock_guard<std::mutex>;

namespace {

// Long work runs on a copy, so that no lock is held while a progress callback runs.
Sums snapshot(detail::MomentsState& state) {
  const Lock lock(state.mutex);
  return state.sums();
}

void check_decay_factor(double factor) {
  if (!(factor > 0.0 && factor <= 1.0)) {
    detail::fail("the decay factor is ", factor, ", but must be above 0 and at most 1");
  }
}

std::size_t place_of(Sums& sums, const Label& label) {
  const detail::ClassSums* entry = detail::find_class(sums, label);
  if (entry == nullptr)
    detail::fail(label, " is not one of the classes seen so far: ", detail::listed(sums.labels()));
  return static_cast<std::size_t>(entry - sums.classes.data());
}

}  // namespace

Moments::Moments(Structure structure, std::vector<std::string> feature_names)
    : state_(std::make_unique<detail::MomentsState>()) {
  const std::size_t features = feature_names.size();
  detail::check_model_size(structure, 1, std::max<std::size_t>(features, 1));
  detail::check_feature_names(feature_names, features);
  state_->sums() = Sums{structure, features, std::move(feature_names)};
}

Moments::Moments(const Moments& other) : Moments() { state_->sums() = snapshot(*other.state_); }

Moments& Moments::operator=(const Moments& other) {
  if (this == &other) return *this;
  Sums copy = snapshot(*other.state_);
  const Lock lock(state_->mutex);
  state_->sums() = std::move(copy);
  return *this;
}

Moments::~Moments() = default;

void Moments::update(MatrixView rows, const LabelColumn& labels, Span<const double> weights,
                     const Execution& execution) {
  if (const std::size_t known = n_features(); known != 0 && known != rows.columns()) {
    detail::fail("the new rows have ",
                 detail::counted(static_cast<double>(rows.columns()), "feature"),
                 ", but the moments have ", known);
  }
  Sums batch = detail::accumulate({rows, labels, weights}, structure(), feature_names(), execution);
  const Lock lock(state_->mutex);
  detail::absorb(state_->sums(), std::move(batch));
}

void Moments::update(MatrixView row, const Label& label, double weight) {
  detail::check_one_row(row);
  {
    const Lock lock(state_->mutex);
    if (state_->add_row(row, label, weight)) return;
  }
  const std::uint32_t code = 0;
  update(row, LabelColumn({&code, 1}, {label}), {&weight, 1});
}

void Moments::merge(const Moments& other) {
  Sums copy = snapshot(*other.state_);
  const Lock lock(state_->mutex);
  detail::absorb(state_->sums(), std::move(copy));
}

void Moments::decay(double factor) {
  check_decay_factor(factor);
  const Lock lock(state_->mutex);
  detail::decay(state_->sums(), factor, {});
}

void Moments::decay_classes(double factor, const std::vector<Label>& classes) {
  check_decay_factor(factor);
  const Lock lock(state_->mutex);
  Sums& sums = state_->sums();
  std::vector<bool> chosen(sums.classes.size());
  for (const Label& label : classes) chosen[place_of(sums, label)] = true;
  detail::decay(sums, factor, chosen);
}

void Moments::drop(const Label& label) {
  const Lock lock(state_->mutex);
  detail::drop(state_->sums(), place_of(state_->sums(), label));
}

Model Moments::estimate(const EstimateOptions& options, const Execution& execution) const {
  return detail::Access::model(detail::estimate(snapshot(*state_), options, execution));
}

Structure Moments::structure() const {
  const Lock lock(state_->mutex);
  return state_->sums().structure;
}

std::size_t Moments::n_features() const {
  const Lock lock(state_->mutex);
  return state_->sums().features;
}

std::vector<std::string> Moments::feature_names() const {
  const Lock lock(state_->mutex);
  return state_->sums().feature_names;
}

std::vector<Label> Moments::classes() const {
  const Lock lock(state_->mutex);
  return state_->sums().labels();
}

std::vector<double> Moments::weights() const {
  const Lock lock(state_->mutex);
  std::vector<double> weights;
  for (const detail::ClassSums& entry : state_->sums().classes) weights.push_back(entry.weight);
  return weights;
}

std::vector<double> Moments::means() const {
  const Lock lock(state_->mutex);
  std::vector<double> means;
  for (const detail::ClassSums& entry : state_->sums().classes) {
    means.insert(means.end(), entry.mean.begin(), entry.mean.end());
  }
  return means;
}

Model fit(MatrixView rows, const LabelColumn& labels, Structure structure,
          const EstimateOptions& options, const Execution& execution) {
  detail::check_options(options);
  Sums sums = detail::accumulate({rows, labels, {}}, structure, {}, execution);
  Execution after_rows{execution.threads};
  if (execution.progress) {
    after_rows.progress = [&](std::size_t /*done*/, std::size_t /*total*/) {
      return execution.progress(rows.rows(), rows.rows());
    };
  }
  return detail::Access::model(detail::estimate(std::move(sums), options, after_rows));
}

}  // namespace fastbayes
