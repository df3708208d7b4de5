#include "fastbayes/config.hpp"

#include <cstdlib>

#include "kernels/table.hpp"
#include "support/team.hpp"
#include "support/text.hpp"

namespace fastbayes {
namespace detail {
namespace {

// Worst first.
std::vector<const KernelTable*> available_tables() {
  std::vector<const KernelTable*> tables;
#ifdef FASTBAYES_PORTABLE512
  tables.push_back(&portable512_kernels);
#endif
  tables.push_back(&baseline_kernels);
#ifdef FASTBAYES_X86
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    tables.push_back(&avx2_kernels);
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
      tables.push_back(&avx512_kernels);
    }
  }
#endif
  return tables;
}

const KernelTable& choose_table() {
  const std::vector<const KernelTable*> tables = available_tables();
  const char* forced = std::getenv("FASTBAYES_ISA");
  if (forced == nullptr || *forced == '\0') return *tables.back();
  std::vector<Label> names;
  for (const KernelTable* table : tables) {
    if (std::string(forced) == table->name) return *table;
    names.emplace_back(table->name);
  }
  fail("FASTBAYES_ISA is '", forced, "', but this machine offers ", listed(names));
}

}  // namespace

const KernelTable& kernels() {
  static const KernelTable& table = choose_table();
  return table;
}

}  // namespace detail

Config config() {
  Config current{FASTBAYES_VERSION,
                 detail::kernels().name,
                 {},
                 detail::has_openmp(),
                 detail::usable_threads(0)};
  for (const detail::KernelTable* table : detail::available_tables()) {
    current.available_isas.emplace_back(table->name);
  }
  return current;
}

}  // namespace fastbayes
