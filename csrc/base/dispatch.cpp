#include "base/dispatch.hpp"

#include <algorithm>
#include <cstdlib>
#include <string_view>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace graphreg {
namespace {

#ifdef __x86_64__
bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

// __builtin_cpu_supports would need a library that clang-cl does not link.
Isa supported_isa() {
  unsigned eax, ebx, ecx, edx;
  if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || !has_all(ecx, bit_OSXSAVE | bit_AVX | bit_FMA) ||
      !__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx)) {
    return Isa::kBaseline;
  }
  // The system must also save the wider registers when it switches threads.
  constexpr unsigned kAvxState = 0x6, kAvx512State = 0xe6;
  unsigned saved;
  asm volatile("xgetbv" : "=a"(saved), "=d"(edx) : "c"(0));
  if (!has_all(ebx, bit_AVX2) || !has_all(saved, kAvxState)) return Isa::kBaseline;
  const bool avx512 = has_all(ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL) &&
                      has_all(ecx, bit_AVX512VNNI) && has_all(saved, kAvx512State);
  return avx512 ? Isa::kAvx512 : Isa::kAvx2;
}
#else
Isa supported_isa() { return Isa::kBaseline; }
#endif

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
