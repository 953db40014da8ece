#include "base/dispatch.hpp"

#include <cstdlib>
#include <string_view>

namespace graphreg {

bool use_avx2() {
#ifdef __x86_64__
  static const bool usable = [] {
    const char* forced = std::getenv("GRAPHREG_SIMD");
    if (forced && std::string_view(forced) == "baseline") return false;
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  }();
  return usable;
#else
  return false;
#endif
}

}  // namespace graphreg
