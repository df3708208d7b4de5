// These loops measure the machine's multiply-add peak and read bandwidth, on all threads.
// machine.py builds them for the CPU that it runs on.
#include <omp.h>

#include <array>
#include <cstddef>
#include <cstring>

namespace {

#if defined(__AVX512F__)
constexpr std::size_t vector_bytes = 64;
#elif defined(__AVX__)
constexpr std::size_t vector_bytes = 32;
#else
constexpr std::size_t vector_bytes = 16;
#endif

using Vector = double __attribute__((vector_size(vector_bytes)));
constexpr std::size_t lanes = vector_bytes / sizeof(double);

template <std::size_t Count>
double total_of(const std::array<Vector, Count>& vectors) {
  Vector sum = {};
  for (const Vector& vector : vectors) sum += vector;
  double total = 0.0;
  for (std::size_t lane = 0; lane < lanes; ++lane) total += sum[lane];
  return total;
}

}  // namespace

// Returns the float64 operations done. `sink` keeps the compiler from dropping them.
extern "C" double multiply_add(std::size_t rounds, double factor, double* sink) {
  // This many independent sums hide the latency of two multiply-add units.
  constexpr std::size_t chains = 12;
  double operations = 0.0;
  double total = 0.0;
#pragma omp parallel reduction(+ : operations, total)
  {
    const Vector scale = Vector{} + factor;
    std::array<Vector, chains> sums = {};
    for (std::size_t i = 0; i < chains; ++i) sums[i] += static_cast<double>(i);
    for (std::size_t round = 0; round < rounds; ++round) {
      for (Vector& sum : sums) sum = sum * scale + scale;
    }
    total += total_of(sums);
    operations += static_cast<double>(2 * lanes * chains * rounds);
  }
  *sink = total;
  return operations;
}

// Each thread reads several distant streams, which keeps more cache misses in flight than one.
extern "C" double read_all(const double* data, std::size_t count) {
  constexpr std::size_t streams = 4;
  double total = 0.0;
#pragma omp parallel reduction(+ : total)
  {
    const std::size_t length = count / streams / static_cast<std::size_t>(omp_get_num_threads());
    const double* own = data + static_cast<std::size_t>(omp_get_thread_num()) * streams * length;
    std::array<Vector, streams> sums = {};
    for (std::size_t at = 0; at + lanes <= length; at += lanes) {
      for (std::size_t stream = 0; stream < streams; ++stream) {
        Vector value;
        std::memcpy(&value, own + stream * length + at, sizeof value);
        sums[stream] += value;
      }
    }
    total += total_of(sums);
  }
  return total;
}
