#include "base/dispatch.hpp"

#include <algorithm>
#include <cstdlib>
#include <string_view>

namespace graphreg {
namespace {

Isa supported_isa() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return Isa::kBaseline;
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512vnni");
  return avx512 ? Isa::kAvx512 : Isa::kAvx2;
#else
  return Isa::kBaseline;
#endif
}

Isa allowed_isa() {
  const char* const cap = std::getenv("GRAPHREG_SIMD");
  for (const Isa isa : {Isa::kBaseline, Isa::kAvx2}) {
    if (cap && std::string_view(cap) == name_of(isa)) return isa;
  }
  return Isa::kAvx512;
}

}  // namespace

Isa usable_isa() {
  static const Isa usable = std::min(supported_isa(), allowed_isa());
  return usable;
}

const char* name_of(Isa isa) {
  return isa == Isa::kAvx512 ? "avx512" : isa == Isa::kAvx2 ? "avx2" : "baseline";
}

}  // namespace graphreg
