// FloatModes carries a thread's rounding mode and flush-to-zero flags to another thread, or to a
// later time.
#pragma once

#include <cfenv>

namespace fastbayes::detail {

// The constructor records the calling thread's modes, and `restore` gives them to whichever thread
// calls it.
class FloatModes {
 public:
  FloatModes() { std::fegetenv(&environment_); }

  void restore() const {
    std::fesetenv(&environment_);
#ifdef __x86_64__
    // MinGW's fesetenv leaves the vector unit as it is.
    __builtin_ia32_ldmxcsr(vector_unit_);
#endif
  }

 private:
  std::fenv_t environment_{};
#ifdef __x86_64__
  unsigned vector_unit_ = __builtin_ia32_stmxcsr();
#endif
};

}  // namespace fastbayes::detail
