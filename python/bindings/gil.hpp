// Runs work without the GIL, so that it still answers Ctrl-C, reports progress, and survives
// Python's exit.
#pragma once

#include <pybind11/pybind11.h>

#include <utility>

#include "fastbayes/execution.hpp"

namespace fastbayes::python {

// A call's options are the number of threads, and None or a function that is told how many rows are
// done.
using CallOptions = std::pair<int, pybind11::object>;

// Releases the GIL for as long as it lives.
class ReleasedGil {
 public:
  ReleasedGil() : thread_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil();

  // Returns an execution that now and then takes the GIL, to look for Ctrl-C and report progress.
  // This object and the options must outlive the result.
  Execution execution(const CallOptions& options) const;

 private:
  PyThreadState* thread_;
};

// Returns work(execution), which must touch no Python object.
template <class Work>
auto without_gil(const CallOptions& options, Work work) {
  const ReleasedGil released;
  return work(released.execution(options));
}

}  // namespace fastbayes::python
