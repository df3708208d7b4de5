// A thread's rounding mode and flush-to-zero flags.
#pragma once

#include <cfenv>

namespace fastbayes::detail {

// Those of this thread when it was made.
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
