// This program divides a batch's time by that of its rows one at a time, on one thread. The
// arguments are the sizes of the batches. It prints the worst ratio for each size: a line for C++,
// and then one for C.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

#include "fastbayes/fastbayes.h"
#include "samples.hpp"

namespace {

namespace fb = fastbayes;
using Clock = std::chrono::steady_clock;
using std::size_t;

// The call decide(first, count, out) must decide `count` rows from row `first` on, into `out`.
template <class Decide>
double batch_over_single_rows(size_t rows, Decide decide) {
  constexpr int rounds = 30;
  constexpr int calls = 20;
  std::vector<std::int32_t> together(rows);
  std::vector<std::int32_t> apart(rows);
  const auto time_of = [&](size_t step, std::vector<std::int32_t>& out) {
    const Clock::time_point start = Clock::now();
    for (int call = 0; call < calls; ++call) {
      for (size_t first = 0; first < rows; first += step) decide(first, step, &out[first]);
    }
    return std::chrono::duration<double>(Clock::now() - start).count();
  };
  double batch = 1e9;
  double singly = 1e9;
  for (int round = 0; round < rounds; ++round) {
    batch = std::min(batch, time_of(rows, together));
    singly = std::min(singly, time_of(1, apart));
  }
  if (together != apart) throw std::runtime_error("the decisions differ");
  return batch / singly;
}

struct Worst {
  std::vector<size_t> sizes;
  std::vector<double> from_cpp = std::vector<double>(sizes.size());
  std::vector<double> from_c = std::vector<double>(sizes.size());

  void measure(const fb::Rule& rule, const samples::Table& data) {
    const size_t d = data.d;
    const std::vector<float> narrow(data.values.begin(), data.values.end());
    const std::vector<std::uint8_t> saved = fb::to_bytes(rule);
    fastbayes_rule* handle = nullptr;
    if (fastbayes_rule_from_bytes(saved.data(), saved.size(), &handle) != FASTBAYES_OK)
      throw std::runtime_error(fastbayes_last_error());
    const auto in_cpp = [&](const auto& values) {
      return [&](size_t first, size_t count, std::int32_t* out) {
        rule.decide_index({&values[first * d], count, d}, {out, count}, {1});
      };
    };
    const auto in_c = [&](size_t first, size_t count, std::int32_t* out) {
      const fastbayes_rows_f32 rows{&narrow[first * d], count, d, static_cast<std::ptrdiff_t>(d),
                                    1};
      if (fastbayes_decide_f32(handle, &rows, out, count, 1) != FASTBAYES_OK)
        throw std::runtime_error(fastbayes_last_error());
    };
    for (size_t i = 0; i < sizes.size(); ++i) {
      from_cpp[i] = std::max({from_cpp[i], batch_over_single_rows(sizes[i], in_cpp(data.values)),
                              batch_over_single_rows(sizes[i], in_cpp(narrow))});
      from_c[i] = std::max(from_c[i], batch_over_single_rows(sizes[i], in_c));
    }
    fastbayes_rule_free(handle);
  }
};

}  // namespace

int main(int count, char** arguments) try {
  std::vector<size_t> sizes;
  for (int i = 1; i < count; ++i) sizes.push_back(std::stoul(arguments[i]));
  Worst worst{sizes};
  const std::array<std::array<size_t, 2>, 4> shapes = {{{14, 6}, {14, 100}, {64, 30}, {200, 6}}};
  for (const auto [d, classes] : shapes) {
    const samples::Table data = samples::table(4 * d * classes, d, classes);
    for (const fb::Structure structure : samples::structures) {
      const fb::Model model = fb::fit(data.rows(), data.labels, structure);
      worst.measure(fb::Rule(model), data);
      worst.measure(fb::Rule(model.with_calibration(2), fb::Loss::zero_one(model.classes(), 0.3),
                             fb::RuleOptions{0.01}),
                    data);
    }
  }
  for (const std::vector<double>& ratios : {worst.from_cpp, worst.from_c}) {
    for (const double ratio : ratios) std::printf("%g ", ratio);
    std::printf("\n");
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
