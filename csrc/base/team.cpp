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

namespace {

// A forked child has none of its parent's workers, and OpenMP would wait for them for ever.
[[maybe_unused]] bool has_lost_workers = false;

#if defined(_OPENMP) && !defined(_WIN32)
#ifdef KMP_VERSION_MAJOR
bool is_gnu_openmp() { return false; }
#else
// Null unless LLVM's or Intel's OpenMP has been loaded in the place of GCC's.
extern "C" [[gnu::weak]] int kmp_get_blocktime();
bool is_gnu_openmp() { return !&kmp_get_blocktime; }
#endif

// GCC's can end its workers beforehand. The others may hold the lock that this takes, or may have
// had their own guard switched off by scikit-learn, so the child does without them.
[[maybe_unused]] const int kForkGuard = pthread_atfork(
    [] {
      if (is_gnu_openmp()) omp_pause_resource_all(omp_pause_hard);
    },
    nullptr, [] { has_lost_workers = !is_gnu_openmp(); });
#endif

}  // namespace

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
  std::exception_ptr failure;
  const auto lead_and_dismiss = [&](int size) {
    team.size_ = size;
    try {
      lead(team);
    } catch (...) {
      failure = std::current_exception();
    }
    for (Seat& seat : team.seats_) seat.set(kDismissed);
  };
#ifdef _OPENMP
  if (has_lost_workers) {
    // The leader takes the share of any member that does not turn up.
    lead_and_dismiss(threads);
  } else {
    // The region is always whole: libgomp ends and restarts threads whenever its size changes.
#pragma omp parallel num_threads(threads)
    if (const int member = omp_get_thread_num(); member > 0) {
      team.serve(member);
    } else {
      lead_and_dismiss(omp_get_num_threads());
    }
  }
#else
  lead_and_dismiss(1);
#endif
  if (failure) std::rethrow_exception(failure);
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
