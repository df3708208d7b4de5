// This file chooses the best table that the CPU can run, or the one that FASTBAYES_ISA names.
// Unlike its neighbours, it is compiled for any CPU.
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernels/table.hpp"
#include "platform/machine.hpp"

namespace fastbayes::detail {
namespace {

const KernelTable& choose_table() {
  const char* variable = std::getenv("FASTBAYES_ISA");
  const std::string forced = variable != nullptr ? variable : "";
  std::string names;
  for (std::size_t i = 0; const KernelTable* table = available_kernels(i); ++i) {
    const bool is_best = available_kernels(i + 1) == nullptr;
    if (forced.empty() ? is_best : forced == table->name) return *table;
    names += (i == 0 ? "'" : ", '") + std::string(table->name) + "'";
  }
  throw std::invalid_argument("FASTBAYES_ISA is '" + forced + "', but this machine offers " +
                              names);
}

}  // namespace

const KernelTable* available_kernels(std::size_t index) {
  std::vector<const KernelTable*> tables;
#ifdef FASTBAYES_PORTABLE512
  tables.push_back(&portable512_kernels);
#endif
  tables.push_back(&baseline_kernels);
#ifdef FASTBAYES_X86
  if (cpu_has_avx2()) tables.push_back(&avx2_kernels);
  if (cpu_has_avx512()) tables.push_back(&avx512_kernels);
#endif
  return index < tables.size() ? tables[index] : nullptr;
}

const KernelTable& kernels() {
  static const KernelTable& table = choose_table();
  return table;
}

}  // namespace fastbayes::detail
