// Splits the progress of a long call into equal phases, so that each step can report its own.
#pragma once

#include <algorithm>
#include <cstddef>

#include "fastbayes/execution.hpp"

namespace fastbayes::detail {

class Phases {
 public:
  // The whole call reports its progress as a share of `rows`. `whole` must outlive this object and
  // every execution that it returns.
  Phases(const Execution& whole, std::size_t rows, std::size_t count)
      : whole_(whole), rows_(rows), count_(count) {}

  // Returns the execution for a step whose progress fills this phase. Phases count from 0.
  Execution during(std::size_t phase) const { return reporting(phase, true); }
  // Returns the execution for a step that can be cancelled, but always reports the start of this
  // phase. One past the last phase stands for the end of the call.
  Execution at_start_of(std::size_t phase) const { return reporting(phase, false); }

 private:
  Execution reporting(std::size_t phase, bool advances) const {
    if (!whole_.progress) return whole_;
    const auto report = [&whole = whole_, rows = rows_, count = count_, phase, advances](
                            std::size_t done, std::size_t total) {
      const double part =
          advances && total != 0 ? static_cast<double>(done) / static_cast<double>(total) : 0.0;
      const double share = (static_cast<double>(phase) + part) / static_cast<double>(count);
      return whole.progress(
          std::min(rows, static_cast<std::size_t>(share * static_cast<double>(rows))), rows);
    };
    return {whole_.threads, report};
  }

  const Execution& whole_;
  std::size_t rows_;
  std::size_t count_;
};

}  // namespace fastbayes::detail
