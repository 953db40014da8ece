#include "base/runtime.hpp"

#include <atomic>
#include <exception>
#include <mutex>

#ifdef _OPENMP
#include <omp.h>
#include <pthread.h>
#endif

namespace graphreg {

#ifdef _OPENMP
// libgomp would hang in a forked child, waiting for the parent's workers.
[[maybe_unused]] static const int kForkGuard =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_hard); }, nullptr, nullptr);
#endif

Runtime::Runtime(int threads, Monitor monitor) : threads_(threads), monitor_(std::move(monitor)) {}

void Runtime::report(const char* stage, double fraction) {
  if (std::this_thread::get_id() != caller_) return;
  if (unreported_ == 0) {
    stage_ = stage;
    fraction_ = focus_begin_ + fraction * (focus_end_ - focus_begin_);
  }
  poll();
}

void Runtime::poll() {
  if (!monitor_ || std::this_thread::get_id() != caller_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now - last_poll_ < std::chrono::milliseconds(100)) return;
  last_poll_ = now;
  monitor_(stage_, fraction_);
}

void Runtime::run(Offset count, const void* task, void (*call)(const void*, Offset, int)) {
#ifdef _OPENMP
  if (count > 1 && threads_ > 1) {
    // Task i starts on thread i, so a loop of one task per thread keeps its data in that cache.
    std::atomic<Offset> next = 0;
    std::atomic<Offset> first_failure = count;
    std::exception_ptr failure;
    std::mutex failure_lock;
    // The team is always whole: libgomp ends and restarts threads whenever its size changes.
#pragma omp parallel num_threads(threads_)
    {
      const int thread = omp_get_thread_num(), team = omp_get_num_threads();
      for (Offset i = thread; i < first_failure; i = team + next++) {
        try {
          call(task, i, thread);
          poll();
        } catch (...) {
          const std::lock_guard lock(failure_lock);
          if (i < first_failure) {
            first_failure = i;
            failure = std::current_exception();
          }
        }
      }
    }
    if (failure) std::rethrow_exception(failure);
    return;
  }
#endif
  for (Offset i = 0; i < count; ++i) {
    call(task, i, 0);
    if (i > 0) poll();
  }
}

}  // namespace graphreg
