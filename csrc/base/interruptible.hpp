#pragma once

#include <future>
#include <memory>

#include "base/runtime.hpp"

namespace graphreg {

// Lives as long as a piece of work that may outlast the call that began it.
struct BackgroundWork {
  BackgroundWork();
  BackgroundWork(const BackgroundWork&) = delete;
  ~BackgroundWork();
  static bool exists();
};

// Eigen and LAPACK cannot be interrupted, so long work runs on a thread of its own while this one
// polls. If the poll throws, that thread finishes alone: `work` must own all that it uses.
template <class Work>
auto run_interruptibly(bool is_long, Runtime& runtime, Work work) {
  if (!is_long) return work();
  std::packaged_task<decltype(work())()> task(
      [work = std::move(work), mark = std::make_unique<BackgroundWork>()]() mutable {
        const auto until_return = std::move(mark);
        return work();
      });
  auto result = task.get_future();
  std::thread(std::move(task)).detach();
  while (result.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
    runtime.poll();
  }
  return result.get();
}

}  // namespace graphreg
