#pragma once

// The native vector types, for *.simd.cpp files only. GCC compares wider ones a lane at a time.

#include <cstdint>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace graphreg::GRAPHREG_ISA {
namespace {

#ifdef __AVX2__
constexpr int kVectorBytes = 32;
#else
constexpr int kVectorBytes = 16;
#endif
constexpr int kFloatLanes = kVectorBytes / 4, kDoubleLanes = kVectorBytes / 8;

using Floats = float __attribute__((vector_size(kVectorBytes)));
using Doubles = double __attribute__((vector_size(kVectorBytes)));
using Ints = std::int32_t __attribute__((vector_size(kVectorBytes)));
using Shorts = std::int16_t __attribute__((vector_size(kVectorBytes)));
using DoubleMask = decltype(Doubles{} < Doubles{});

template <class Vector>
Vector load(const void* from) {
  Vector vector;
  __builtin_memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class Vector>
void store(void* to, Vector vector) {
  __builtin_memcpy(to, &vector, sizeof vector);
}

// Both return `b` where either is NaN.
template <class Vector>
Vector lower(Vector a, Vector b) {
  return a < b ? a : b;
}
template <class Vector>
Vector higher(Vector a, Vector b) {
  return a > b ? a : b;
}

// One bit for each 32 bits of a comparison's result.
template <class Mask>
unsigned bits_of(Mask mask) {
#if defined(__AVX2__)
  return unsigned(_mm256_movemask_ps(__m256(mask)));
#elif defined(__x86_64__)
  return unsigned(_mm_movemask_ps(__m128(mask)));
#elif defined(__aarch64__)
  return vaddvq_u32(uint32x4_t(mask) & uint32x4_t{1, 2, 4, 8});
#else
  const Ints bits = Ints(mask) & Ints{1, 2, 4, 8};
  return unsigned(bits[0] | bits[1] | bits[2] | bits[3]);
#endif
}

}  // namespace
}  // namespace graphreg::GRAPHREG_ISA
