// The library's own threads, in a process and then in its forked child.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <limits>

#include "samples.hpp"

namespace {

namespace fb = fastbayes;

std::vector<int> decisions(samples::Table data, int threads) {
  const fb::Model model = fb::fit(data.rows(), data.labels, {}, {}, {threads});
  const double temperature =
      fb::fit_mixture(model, data.rows(), data.labels, {{2}, 0.25, 0, 1}, {}, {threads})
          .calibrated(data.rows(), data.labels, {}, {threads})
          .temperature();
  for (std::size_t row = 0; row < data.labels.size(); row += 500) {
    data.values[row * data.d + row % 7] = std::numeric_limits<double>::quiet_NaN();
  }
  const fb::Rule rule(model, std::nullopt, {std::nullopt, fb::Missing::marginalize});
  std::vector<int> actions(data.labels.size());
  rule.decide_index(data.rows(), actions, {threads, [](std::size_t, std::size_t) { return true; }});
  actions.push_back(static_cast<int>(1e6 * temperature));
  return actions;
}

}  // namespace

int main() try {
  const samples::Table data = samples::table(9000, 32, 3);
  const std::vector<int> expected = decisions(data, 1);
  bool same = decisions(data, 3) == expected;
  if (fork() == 0) {
    alarm(100);
    _exit(decisions(data, 3) == expected ? 0 : 1);
  }
  int status = 0;
  wait(&status);
  same = same && status == 0 && decisions(data, 3) == expected;
  std::puts(same ? "same" : "different");
} catch (...) {
  return 1;
}
