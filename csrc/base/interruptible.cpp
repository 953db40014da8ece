#include "base/interruptible.hpp"

#include <cstdio>
#include <cstdlib>

#ifndef _WIN32
#include <pthread.h>
#endif

namespace graphreg {
namespace {

std::atomic<int> under_way = 0;

#ifndef _WIN32
[[maybe_unused]] const int kForkGuard = pthread_atfork(nullptr, nullptr, [] { under_way = 0; });
#endif

#ifdef __GLIBC__
// Python has shut down by now. OpenBLAS would go on to unmap memory that the work still uses.
void leave_at_once(int status, void*) {
  if (under_way == 0) return;
  std::fflush(nullptr);
  std::_Exit(status);
}
[[maybe_unused]] const int kExitGuard = on_exit(leave_at_once, nullptr);
#endif

}  // namespace

BackgroundWork::BackgroundWork() { ++under_way; }
BackgroundWork::~BackgroundWork() { --under_way; }
bool BackgroundWork::exists() { return under_way > 0; }

}  // namespace graphreg
