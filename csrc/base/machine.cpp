#include "base/machine.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>

#include "base/errors.hpp"

#ifdef _WIN32
#include <windows.h>
#else
#include <sys/resource.h>
#include <unistd.h>
#endif

#ifdef _OPENMP
#include <omp.h>
#endif

namespace graphreg {
namespace {

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

// A cgroup file holds "max" where there is no limit, which fails to parse as a number.
[[maybe_unused]] double container_cores() {
  double quota, period;
  return std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period ? quota / period : kUnlimited;
}

#ifdef _WIN32
double usable_memory() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  return GlobalMemoryStatusEx(&status) ? double(status.ullTotalPhys) : kUnlimited;
}
#else
double installed_memory() {
  double limit;
  if (!(std::ifstream("/sys/fs/cgroup/memory.max") >> limit)) limit = kUnlimited;
  return std::min(limit, double(sysconf(_SC_PHYS_PAGES)) * double(sysconf(_SC_PAGESIZE)));
}

double usable_memory() {
  static const double installed = installed_memory();
  rlimit cap;
  return getrlimit(RLIMIT_AS, &cap) == 0 ? std::min(installed, double(cap.rlim_cur)) : installed;
}
#endif

double gigabytes(double bytes) { return std::round(bytes / 1e8) / 10; }

}  // namespace

int usable_cores() {
#ifdef _OPENMP
  static const double quota = std::ceil(container_cores());
  return int(std::min<double>(omp_get_max_threads(), quota));
#else
  return 1;
#endif
}

void require_memory(double bytes, const std::string& what) {
  if (const double limit = usable_memory(); bytes > limit) {
    throw TooLarge(message(what, " needs about ", gigabytes(bytes),
                           " GB, and this process can use ", gigabytes(limit), " GB"));
  }
}

}  // namespace graphreg
