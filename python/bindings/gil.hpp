// Work without the GIL that still answers Ctrl-C, reports progress, and survives Python's exit.
#pragma once

#include <pybind11/pybind11.h>

#include <utility>

#include "fastbayes/execution.hpp"

namespace fastbayes::python {

// The threads, and None or a function of the rows done.
using CallOptions = std::pair<int, pybind11::object>;

class ReleasedGil {
 public:
  ReleasedGil() : thread_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil();

  // Polls for Ctrl-C and reports progress, a few times a second. This object and the options must
  // outlive the result.
  Execution execution(const CallOptions& options) const;

 private:
  PyThreadState* thread_;
};

template <class Work>
auto without_gil(const CallOptions& options, Work work) {
  const ReleasedGil released;
  return work(released.execution(options));
}

}  // namespace fastbayes::python
