#include "base/runtime.hpp"

#include <mutex>

#include "base/team.hpp"

namespace graphreg {

Runtime::Runtime(int threads, Monitor monitor) : threads_(threads), monitor_(std::move(monitor)) {}

void Runtime::report(const char* stage, double fraction) {
  if (std::this_thread::get_id() == caller_ && unreported_ == 0) {
    stage_ = stage;
    fraction_ = focus_begin_ + fraction * (focus_end_ - focus_begin_);
  }
  poll();
}

void Runtime::poll() {
  if (is_stopped_) std::rethrow_exception(stop_);
  if (!monitor_ || std::this_thread::get_id() != caller_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now - last_poll_ < std::chrono::milliseconds(100)) return;
  last_poll_ = now;
  try {
    monitor_(stage_, fraction_);
  } catch (...) {
    stop_ = std::current_exception();
    is_stopped_ = true;
    throw;
  }
}

void Runtime::gather_team(const std::function<void()>& body) {
  Team::gather(threads_, [&](Team& team) {
    struct Leave {
      ~Leave() { joined = nullptr; }
      Team*& joined;
    } leave{team_ = &team};
    body();
  });
}

void Runtime::run(Offset count, const void* task, void (*call)(const void*, Offset, int)) {
  if (count <= 1 || threads_ == 1 || in_loop_) {
    for (Offset i = 0; i < count; ++i) {
      call(task, i, 0);
      if (i > 0) poll();
    }
    return;
  }
  if (!team_) return gather_team([&] { run(count, task, call); });

  // Task i starts on thread i, so a loop of one task per thread keeps its data in that cache.
  const int members = int(std::min<Offset>(count, team_->size()));
  std::atomic<Offset> next = members, first_failure = count;
  std::exception_ptr failure;
  std::mutex failure_lock;
  in_loop_ = true;
  const auto take_tasks = [&](int thread) {
    for (Offset i = thread; i < first_failure; i = members == count ? count : next++) {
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
  };
  team_->run(members, take_tasks, [this] {
    try {
      poll();
    } catch (...) {  // It is kept in stop_ until the other threads have left their tasks.
    }
  });
  in_loop_ = false;
  if (is_stopped_) std::rethrow_exception(stop_);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace graphreg
