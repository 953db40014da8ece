#pragma once

// The native vector types, for *.simd.cpp files only. GCC compares wider ones a lane at a time.

#include <cstdint>

#include "base/lanes.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace graphreg::GRAPHREG_ISA {
namespace {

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
void store(void* to, const Vector& vector) {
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

// Adding halves takes fewer dependent steps than adding a lane at a time.
template <class Vector>
auto sum_of_lanes(Vector vector) {
  using Scalar = decltype(+vector[0]);
  if constexpr (sizeof vector == 2 * sizeof(Scalar)) {
    return vector[0] + vector[1];
  } else {
    typedef Scalar Half __attribute__((vector_size(sizeof vector / 2)));
    const char* const bytes = reinterpret_cast<const char*>(&vector);
    return sum_of_lanes(load<Half>(bytes) + load<Half>(bytes + sizeof(Half)));
  }
}

// One bit for each 32 bits of a comparison's result.
template <class Mask>
unsigned bits_of(Mask mask) {
#if defined(__AVX512F__)
  return _mm512_movepi32_mask(__m512i(mask));
#elif defined(__AVX2__)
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

// AVX-512 compares straight into bits, but GCC would go through a vector.
inline unsigned bits_at_most(Floats a, Floats b) {
#ifdef __AVX512F__
  return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ);
#else
  return bits_of(a <= b);
#endif
}

}  // namespace
}  // namespace graphreg::GRAPHREG_ISA
