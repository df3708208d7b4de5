// Tells how this copy of the library was built, and what it uses of the machine.
#pragma once

#include <string>
#include <vector>

#include "fastbayes/export.hpp"
#include "fastbayes/version.h"

namespace fastbayes {

struct Config {
  /// This is the version of the library that is running, such as "1.2.3".
  std::string version;
  /// The instruction set in use is the best available, unless FASTBAYES_ISA names another.
  std::string isa;
  std::vector<std::string> available_isas;
  bool openmp = false;
  /// A call from this thread with Execution::threads == 0 may use this many threads at present.
  int threads = 1;
};

/// Throws std::invalid_argument if FASTBAYES_ISA names an instruction set that is not available.
FASTBAYES_API Config config();

}  // namespace fastbayes
