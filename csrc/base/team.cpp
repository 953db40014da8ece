#include "base/team.hpp"

#include <chrono>
#include <exception>
#include <thread>

#ifdef _OPENMP
#include <omp.h>
#endif
#ifndef _WIN32
#include <pthread.h>
#endif

namespace graphreg {

using Clock = std::chrono::steady_clock;

#if defined(_OPENMP) && !defined(KMP_VERSION_MAJOR) && !defined(_WIN32)
// Null unless the OpenMP that was loaded is LLVM's or Intel's, which may stand in for GCC's.
extern "C" [[gnu::weak]] int kmp_get_blocktime();

// GCC's would hang in a forked child, waiting for the parent's workers. The others guard
// themselves, and hold a lock at this point that pausing them would wait for.
static void end_workers() {
  if (!&kmp_get_blocktime) omp_pause_resource_all(omp_pause_hard);
}
[[maybe_unused]] static const int kForkGuard = pthread_atfork(end_workers, nullptr, nullptr);
#endif

void Team::Seat::set(State next) {
  const std::lock_guard held(lock);
  state = next;
  changed.notify_one();
}

// Waking from sleep takes longer than many a job, so sleep comes only after a while.
Team::State Team::Seat::wait_while(State current) {
  const auto bedtime = Clock::now() + std::chrono::milliseconds(3);
  for (;;) {
    if (const State now = state; now != current) return now;
    if (Clock::now() < bedtime) {
      std::this_thread::yield();
    } else {
      std::unique_lock held(lock);
      changed.wait(held, [&] { return state != current; });
    }
  }
}

void Team::gather(int threads, const std::function<void(Team&)>& lead) {
  Team team(threads);
#ifdef _OPENMP
  std::exception_ptr failure;
  // The region is always whole: libgomp ends and restarts threads whenever its size changes.
#pragma omp parallel num_threads(threads)
  if (const int member = omp_get_thread_num(); member > 0) {
    team.serve(member);
  } else {
    team.size_ = omp_get_num_threads();
    try {
      lead(team);
    } catch (...) {
      failure = std::current_exception();
    }
    for (Seat& seat : team.seats_) seat.set(kDismissed);
  }
  if (failure) std::rethrow_exception(failure);
#else
  lead(team);
#endif
}

void Team::serve(int member) {
  Seat& seat = seats_[member];
  for (State seen; (seen = seat.wait_while(kIdle)) != kDismissed;) {
    if (!seat.state.compare_exchange_strong(seen, kTaken)) continue;
    call_(job_, member);
    seat.state = kIdle;
  }
}

void Team::share_out(int members, const std::function<void()>& meanwhile) {
  for (int member = 1; member < members; ++member) seats_[member].set(kOffered);
  call_(job_, 0);
  for (int member = 1; member < members; ++member) {
    State offered = kOffered;
    if (seats_[member].state.compare_exchange_strong(offered, kIdle)) call_(job_, member);
  }
  const auto bedtime = Clock::now() + std::chrono::milliseconds(20);
  for (int member = 1; member < members; ++member) {
    while (seats_[member].state == kTaken) {
      if (Clock::now() < bedtime) {
        std::this_thread::yield();
      } else {
        meanwhile();
        std::this_thread::sleep_for(std::chrono::microseconds(500));
      }
    }
  }
}

}  // namespace graphreg
