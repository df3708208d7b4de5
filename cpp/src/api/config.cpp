// Collects the Config from the kernel tables and the thread runtime.
#include "fastbayes/config.hpp"

#include "kernels/table.hpp"
#include "platform/team.hpp"

namespace fastbayes {

Config config() {
  Config current{FASTBAYES_VERSION,
                 detail::kernels().name,
                 {},
                 detail::has_openmp(),
                 detail::usable_threads(0)};
  for (std::size_t i = 0; const detail::KernelTable* table = detail::available_kernels(i); ++i) {
    current.available_isas.emplace_back(table->name);
  }
  return current;
}

}  // namespace fastbayes
