#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <thread>

#include "base/types.hpp"

namespace graphreg {

class Team;

// What one call may use and whom it answers to: its threads, progress reports and interruption.
// All parallel loops go through here, so no method knows about OpenMP.
class Runtime {
 public:
  // Called on the calling thread about ten times a second. It stops the work by throwing.
  using Monitor = std::function<void(const char* stage, double fraction)>;

  explicit Runtime(int threads = 1, Monitor monitor = {});

  int threads() const { return threads_; }

  // Both are safe inside the loops below: on a worker thread they only pass on a stop.
  void report(const char* stage, double fraction);
  void poll();
  // From now on, reported fractions stand for the stretch [begin, end] of the whole job.
  void focus(double begin, double end) { focus_begin_ = begin, focus_end_ = end; }

  // While one lives, reports only poll: the work is a small step of something larger.
  class Unreported {
   public:
    explicit Unreported(Runtime& runtime) : runtime_(runtime) { ++runtime_.unreported_; }
    ~Unreported() { --runtime_.unreported_; }

   private:
    Runtime& runtime_;
  };

  // Runs body(), and if `has_many_loops` keeps the threads at hand between them.
  template <class Body>
  void keeping_threads(bool has_many_loops, const Body& body) {
    if (!has_many_loops || threads_ == 1 || team_) return body();
    gather_team(body);
  }

  // Runs task(i, thread) for i in [0, count), handing tasks out in order and polling between them.
  // If tasks throw, the exception of the lowest i is rethrown here.
  template <class Task>
  void for_tasks(Offset count, const Task& task) {
    run(count, &task, [](const void* erased, Offset i, int thread) {
      (*static_cast<const Task*>(erased))(i, thread);
    });
  }

  // Runs body(begin, end, thread) over [0, count) in pieces of `grain`.
  template <class Body>
  void for_ranges(Offset count, Offset grain, const Body& body) {
    for_tasks((count + grain - 1) / grain, [&](Offset piece, int thread) {
      body(piece * grain, std::min(count, (piece + 1) * grain), thread);
    });
  }

  // Runs body(i) for each i in [0, count), where one call costs a few nanoseconds.
  template <class Body>
  void for_each(Offset count, const Body& body) {
    for_ranges(count, 1 << 15, [&](Offset begin, Offset end, int) {
      for (Offset i = begin; i < end; ++i) body(i);
    });
  }

 private:
  void gather_team(const std::function<void()>& body);
  void run(Offset count, const void* task, void (*call)(const void*, Offset, int));

  int threads_;
  Team* team_ = nullptr;
  bool in_loop_ = false;  // a loop inside a task runs on that task's thread
  Monitor monitor_;
  std::exception_ptr stop_;  // what the monitor threw
  std::atomic<bool> is_stopped_ = false;
  std::thread::id caller_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point last_poll_ = std::chrono::steady_clock::now();
  int unreported_ = 0;
  const char* stage_ = "preparing";
  double fraction_ = 0, focus_begin_ = 0, focus_end_ = 1;
};

}  // namespace graphreg
