#pragma once

// A file named *.simd.cpp is compiled once per instruction set, with GRAPHREG_ISA as the name of
// a namespace. It defines one function there that returns a table of function pointers. All else
// in it must have internal linkage, and it must not use Eigen or standard-library templates: the
// linker keeps one copy of each, and the baseline path could end up with the AVX2 one.

namespace graphreg {

// Instruction sets, each of which includes those before it. kAvx512 includes VNNI.
enum class Isa { kBaseline, kAvx2, kAvx512 };

// The best that the processor has. GRAPHREG_SIMD=baseline or avx2 in the environment caps it.
Isa usable_isa();
const char* name_of(Isa isa);

}  // namespace graphreg

#ifdef __x86_64__
#define GRAPHREG_DISPATCH(function)                \
  (usable_isa() == Isa::kAvx512 ? avx512::function \
   : usable_isa() == Isa::kAvx2 ? avx2::function   \
                                : baseline::function)
#else
#define GRAPHREG_DISPATCH(function) (baseline::function)
#endif

#define GRAPHREG_DECLARE_PER_ISA(declaration) \
  namespace baseline {                        \
  declaration;                                \
  }                                           \
  namespace avx2 {                            \
  declaration;                                \
  }                                           \
  namespace avx512 {                          \
  declaration;                                \
  }
