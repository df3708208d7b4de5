// Prints how often one-row calls allocate, lock or enter a parallel region, and then the same for a
// batch, which shows that the counters work.
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <new>

#include "fastbayes/fastbayes.h"
#include "samples.hpp"

namespace {
std::atomic<int> allocations{0};
std::atomic<int> locks{0};
std::atomic<int> regions{0};
}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap sets these names.
extern "C" {
void* __real_malloc(std::size_t);
int __real_pthread_mutex_lock(void*);
void __real_GOMP_parallel(void (*)(void*), void*, unsigned, unsigned);

void* __wrap_malloc(std::size_t size) {
  ++allocations;
  return __real_malloc(size);
}
int __wrap_pthread_mutex_lock(void* mutex) {
  ++locks;
  return __real_pthread_mutex_lock(mutex);
}
void __wrap_GOMP_parallel(void (*body)(void*), void* data, unsigned threads, unsigned flags) {
  ++regions;
  __real_GOMP_parallel(body, data, threads, flags);
}
}
// NOLINTEND(bugprone-reserved-identifier)

void* operator new(std::size_t size) { return std::malloc(size); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  ++allocations;
  const auto unit = static_cast<std::size_t>(alignment);
  return std::aligned_alloc(unit, (size / unit + 1) * unit);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }

namespace {

namespace fb = fastbayes;

template <class Calls>
void count(const char* name, Calls calls) {
  allocations = locks = regions = 0;
  calls();
  std::printf("%s %d %d %d\n", name, allocations.load(), locks.load(), regions.load());
}

void ask_everything(const fb::Rule& rule, fb::MatrixView row) {
  const fb::Model& model = rule.model();
  std::array<double, 10> per_class{};
  std::array<float, 11> per_action{};
  std::array<double, 1> one{};
  std::array<int, 1> index{};
  model.predict_index(row);
  for (const auto query :
       {&fb::Model::predict_proba, &fb::Model::predict_log_proba, &fb::Model::log_density,
        &fb::Model::discriminants, &fb::Model::mahalanobis, &fb::Model::p_values}) {
    (model.*query)(row, per_class, {});
  }
  model.log_evidence(row, one);
  model.log_likelihood_ratio(row, model.classes()[0], model.classes()[1], one);
  model.nearest(row, index, one);
  rule.decide(row);
  rule.posteriors(row, per_class);
  rule.risk(row, per_action);
  std::array<int, 10> ranks{};
  std::array<double, 10> priors{};
  std::array<double, 110> costs{};
  priors.fill(0.1);
  for (std::size_t at = 0; at < costs.size(); ++at) costs[at] = static_cast<double>(at % 13);
  model.top(row, 10, ranks, per_class, {fb::MatrixView(priors)});
  rule.least_risk(row, index, one);
  rule.risk_given(row, {fb::MatrixView(priors), fb::CostsView(costs.data(), 1, 11, 10)},
                  per_action);
}

}  // namespace

int main() try {
  const samples::Table data = samples::table(5000, 16, 10);
  std::vector<fb::Rule> rules;
  for (const fb::Structure structure : samples::structures) {
    const fb::Model model = fb::fit(data.rows(), data.labels, structure);
    const fb::Model mixture = fb::fit_mixture(model, data.rows(), data.labels, {{2}, 0.25, 0, 1});
    for (const fb::Model& each : {model, mixture.with_calibration(2)}) {
      rules.emplace_back(each, fb::Loss::zero_one(model.classes(), 0.3),
                         fb::RuleOptions{0.01, fb::Missing::marginalize, -1.0});
    }
  }
  fb::TableOptions table_options{fb::Encoding::curves};
  table_options.levels.resize(16);
  table_options.levels[0] = {"a", "b"};
  table_options.mixture = {{2}, 0.25, 0, 1};
  std::vector<double> raw = data.values;
  for (std::size_t at = 0; at < raw.size(); at += 16) raw[at] = raw[at] > raw[0] ? 1 : 0;
  const fb::Rule raw_rule(fb::fit_table({raw, 16}, data.labels, table_options),
                          fb::Loss::zero_one(rules[0].model().classes(), 0.3), {0.01});
  raw[3] = std::numeric_limits<double>::quiet_NaN();
  const std::vector<double> distant(16, 1e250);
  const std::vector<float> nodata(16, -1.0F);
  // These two are as large as the manual allows. A distant row and `top` need the most room.
  const samples::Table wide = samples::table(40, 8000, 10);
  const fb::Model wide_model = fb::fit(wide.rows(), wide.labels, {fb::CovarianceType::diag});
  const std::vector<double> wide_and_distant(8000, 1e250);
  const samples::Table many = samples::table(6000, 16, 3000);
  const fb::Model many_model = fb::fit(many.rows(), many.labels, {fb::CovarianceType::diag, true});
  std::vector<int> ranking(3000);
  std::vector<double> ranked(3000);
  // These are large enough to score even one float32 row in float32.
  const samples::Table tall = samples::table(5000, 220, 10);
  const std::vector<float> narrow_row(tall.values.begin(), tall.values.begin() + 220);
  std::vector<fb::Rule> large_rules;
  for (const fb::Structure structure : samples::structures) {
    const fb::Model model = fb::fit(tall.rows(), tall.labels, structure);
    large_rules.emplace_back(model, fb::Loss::zero_one(model.classes(), 0.3),
                             fb::RuleOptions{0.01});
  }
  // And this loss is large enough to be weighed in float32.
  const samples::Table crowded = samples::table(5000, 16, 130);
  const fb::Model crowded_model = fb::fit(crowded.rows(), crowded.labels);
  std::vector<double> costs(std::size_t{130} * 130);
  for (std::size_t at = 0; at < costs.size(); ++at) costs[at] = static_cast<double>(at % 131);
  const fb::Rule costly_rule(crowded_model, fb::Loss({costs, 130}, fb::LossRows::actions));
  std::vector<fb::Rule> pricing_rules;
  const fb::Loss per_unit = fb::Loss::zero_one(rules[0].model().classes(), 0.1);
  for (const fb::Rule& rule : {rules[0], raw_rule}) {
    pricing_rules.push_back(
        rule.with_per_unit(1, per_unit).with_budget("reject", 0, {raw.data() + 16, 50, 16}));
  }
  count("rows", [&] {
    for (const fb::Rule& rule : pricing_rules) {
      std::array<float, 11> per_action{};
      std::array<int, 1> index{};
      const fb::MatrixView row(raw.data() + 16, 1, 16);
      rule.decide(row);
      rule.risk(row, per_action);
      rule.least_risk(row, index, {per_action.data(), 1});
    }
    costly_rule.decide(fb::MatrixView(narrow_row.data(), 1, 16));
    for (const fb::Rule& rule : large_rules) {
      std::array<float, 10> per_class{};
      rule.decide(narrow_row);
      rule.model().log_density(narrow_row, per_class);
    }
    wide_model.predict_index(wide.row(0));
    wide_model.predict_index(wide_and_distant);
    many_model.top(distant, ranking.size(), ranking, ranked);
    raw[0] = raw_rule.model().level_number(0, "a level that is too long for a short string");
    ask_everything(raw_rule, {raw.data(), 1, 16});
    for (const fb::Rule& rule : rules) {
      for (const fb::MatrixView row :
           {data.row(0), fb::MatrixView(distant), fb::MatrixView(nodata)}) {
        ask_everything(rule, row);
      }
    }
  });
  const std::vector<std::uint8_t> saved = fb::to_bytes(rules[1]);
  fastbayes_rule* handle = nullptr;
  fastbayes_status status = fastbayes_rule_from_bytes(saved.data(), saved.size(), &handle);
  count("c", [&] {
    const fastbayes_rows_f64 row = {data.values.data(), 1, 16, 16, 1};
    std::array<double, 11> reals{};
    std::int32_t action = 0;
    status |= fastbayes_decide_row_f32(handle, nodata.data(), 16, &action) |
              fastbayes_decide_row_f64(handle, row.data, 16, &action) |
              fastbayes_posteriors_f64(handle, &row, reals.data(), 10, 0) |
              fastbayes_risks_f64(handle, &row, reals.data(), 11, 0);
  });
  if (status != FASTBAYES_OK) return 1;
  std::vector<int> out(5000);
  // These show that each counter counts.
  count("batch", [&] {
    rules[0].model().predict_index(data.rows(), out, {2});
    fb::Moments().update(data.rows(), data.labels);
  });
} catch (...) {
  return 1;
}
