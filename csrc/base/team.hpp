#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <vector>

namespace graphreg {

// OpenMP's threads, kept in one parallel region for many short jobs.
//
// A region of its own for each job would wait for every thread, spinning, and on a busy machine
// that wastes a time slice each time. Here a thread that is late loses its share to the leader, and
// one that waits gives way to other processes.
class Team {
 public:
  // Calls lead(team) on this thread, while up to threads - 1 others wait for its jobs.
  static void gather(int threads, const std::function<void(Team&)>& lead);

  int size() const { return size_; }

  // Calls job(member) once for each member below `members`, and waits for all. If the wait is
  // long, this thread calls meanwhile() now and then. Neither may throw.
  template <class Job>
  void run(int members, const Job& job, const std::function<void()>& meanwhile) {
    job_ = &job;
    call_ = [](const void* erased, int member) { (*static_cast<const Job*>(erased))(member); };
    share_out(members, meanwhile);
  }

 private:
  enum State : int { kIdle, kOffered, kTaken, kDismissed };
  struct alignas(128) Seat {
    // Both are for the leader and this seat's thread alone.
    void set(State next);
    State wait_while(State current);

    std::atomic<State> state = kIdle;
    // Not state.wait(), which can miss its wake-up in GCC's library where there is no futex.
    std::mutex lock;
    std::condition_variable changed;
  };

  explicit Team(int threads) : seats_(threads) {}
  void share_out(int members, const std::function<void()>& meanwhile);
  void serve(int member);

  std::vector<Seat> seats_;
  int size_ = 1;
  const void* job_ = nullptr;
  void (*call_)(const void*, int) = nullptr;
};

}  // namespace graphreg
