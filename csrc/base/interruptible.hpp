#pragma once

#include <future>

#include "base/runtime.hpp"

namespace graphreg {

// Eigen and LAPACK cannot be interrupted, so long work runs on a thread of its own while this one
// polls. If the poll throws, that thread finishes alone: `work` must own all that it uses.
template <class Work>
auto run_interruptibly(bool is_long, Runtime& runtime, Work work) {
  if (!is_long) return work();
  std::packaged_task<decltype(work())()> task(std::move(work));
  auto result = task.get_future();
  std::thread(std::move(task)).detach();
  while (result.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
    runtime.poll();
  }
  return result.get();
}

}  // namespace graphreg
