#pragma once

#include <cstddef>
#include <functional>

namespace fastbayes {

/// How a call runs. Results do not depend on it.
struct Execution {
  /// The most threads to use; 0 means config().threads. Small inputs stay on the calling thread.
  /// With 0, so do short calls for up to a second after threads have had to wait for a core.
  int threads = 0;

  /// Called on the calling thread between blocks of work, with the rows (for a factorisation,
  /// the covariances) done and in total. Return false to end the call with Cancelled.
  /// Calls on one row do not report.
  std::function<bool(std::size_t done, std::size_t total)> progress = nullptr;
};

}  // namespace fastbayes
