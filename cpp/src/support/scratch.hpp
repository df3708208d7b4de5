// Room for one row's work that is too large for a small thread's stack.
#pragma once

#include <cstddef>
#include <vector>

namespace fastbayes::detail {

// Borrows one of a fixed set of buffers, without a lock. It allocates only if the size is past
// theirs, or all are in use.
class Scratch {
 public:
  explicit Scratch(std::size_t numbers);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  double* data();

 private:
  struct Buffer;
  Buffer* borrowed_ = nullptr;
  std::vector<double> own_;
};

}  // namespace fastbayes::detail
