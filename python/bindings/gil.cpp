// Takes the GIL back, for a poll or for good, in a way that is safe while Python exits.
#include "gil.hpp"

#include <chrono>
#include <exception>
#include <thread>

namespace fastbayes::python {
namespace {

// At exit, Python ends a daemon thread that wants the GIL by unwinding its stack, which would abort
// at the first destructor or OpenMP region. So the thread stops here for good, as it does in Python
// 3.14. `call` uses the C API alone, and so throws nothing else.
template <class Call>
__attribute__((noinline)) void parked_at_exit(Call call) {
  struct Parking {
    bool returned = false;
    ~Parking() {
      while (!returned) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } parking;
  call();
  parking.returned = true;
}

// Takes the GIL, runs the signal handlers and reports progress. Returns false if Python raised an
// exception. The GIL is still held either way.
bool poll_python(PyThreadState* thread, PyObject* progress, std::size_t done) {
  bool succeeded = false;
  parked_at_exit([&] {
    PyEval_RestoreThread(thread);
    succeeded = PyErr_CheckSignals() == 0;
    if (!succeeded || progress == Py_None) return;
    PyObject* result = PyObject_CallFunction(progress, "n", static_cast<Py_ssize_t>(done));
    succeeded = result != nullptr;
    Py_XDECREF(result);
  });
  return succeeded;
}

}  // namespace

ReleasedGil::~ReleasedGil() {
  parked_at_exit([this] { PyEval_RestoreThread(thread_); });
}

Execution ReleasedGil::execution(const CallOptions& options) const {
  using Clock = std::chrono::steady_clock;
  // A shorter pause answers Ctrl-C sooner, but each poll may have to wait for the GIL.
  static constexpr std::chrono::milliseconds pause(40);
  const auto poll = [this, &options, due = Clock::now() + pause](std::size_t done,
                                                                 std::size_t) mutable {
    if (Clock::now() < due) return true;
    std::exception_ptr error;
    if (!poll_python(thread_, options.second.ptr(), done)) {
      error = std::make_exception_ptr(pybind11::error_already_set());
    }
    PyEval_SaveThread();
    if (error) std::rethrow_exception(error);
    due = Clock::now() + pause;
    return true;
  };
  return {options.first, poll};
}

}  // namespace fastbayes::python
