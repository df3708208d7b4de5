// Controls the threads that a call uses, and lets the caller follow or cancel it.
#pragma once

#include <cstddef>
#include <functional>

namespace fastbayes {

/// Says how a call runs. Results do not depend on it.
struct Execution {
  /// A call uses at most this many threads, and 0 means config().threads. Small inputs stay on the
  /// calling thread. With 0, short calls also stay there for up to a second after threads have had
  /// to wait for a core.
  int threads = 0;

  /// This is called on the calling thread between blocks of work. It counts rows, or covariances
  /// while those are being factored. Return false to end the call with Cancelled. Calls on one row
  /// do not report.
  std::function<bool(std::size_t done, std::size_t total)> progress = nullptr;
};

}  // namespace fastbayes
