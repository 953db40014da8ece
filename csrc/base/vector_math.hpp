#pragma once

#include "base/types.hpp"
#include "base/vectors.hpp"

// For *.simd.cpp files only: a register of doubles, with logarithms and powers of two.
namespace graphreg::GRAPHREG_ISA {
namespace {

template <class T>
struct VectorOf {
  typedef T Type __attribute__((vector_size(kDoubleLanes * sizeof(T))));
};
using Words = VectorOf<std::uint64_t>::Type;

inline Doubles all(double value) { return value - Doubles{}; }
inline Doubles abs(Doubles a) { return Doubles(Words(a) & ~Words(all(-0.0))); }
inline Doubles with_sign_of(Doubles sign, Doubles size) {
  return Doubles(Words(size) | (Words(sign) & Words(all(-0.0))));
}

inline double max_of(Doubles a) {
  double top = a[0];
  for (int k = 1; k < kDoubleLanes; ++k) top = a[k] > top ? a[k] : top;
  return top;
}

// One register's worth of an array. The last one may be short; it is filled up on loading.
struct Stretch {
  Offset start;
  int count;

  template <class T>
  Doubles load(const T* array, double fill = 0) const {
    if (count == kDoubleLanes) {
#ifdef __aarch64__
      // GCC 12 would widen a lane at a time.
      if constexpr (sizeof(T) == 4) return vcvt_f64_f32(vld1_f32(array + start));
#endif
      typename VectorOf<T>::Type stored;
      __builtin_memcpy(&stored, array + start, sizeof stored);
      return __builtin_convertvector(stored, Doubles);
    }
    Doubles result = all(fill);
    for (int k = 0; k < kDoubleLanes - 1; ++k) {
      if (k < count) result[k] = array[start + k];
    }
    return result;
  }

  template <class T>
  void store(T* array, Doubles values) const {
    const auto converted = __builtin_convertvector(values, typename VectorOf<T>::Type);
    __builtin_memcpy(array + start, &converted, count * sizeof(T));
  }
};

template <class Body>
[[gnu::flatten]] void for_stretches(Offset count, const Body& body) {
  Offset start = 0;
  for (; start + kDoubleLanes <= count; start += kDoubleLanes) body(Stretch{start, kDoubleLanes});
  if (start < count) body(Stretch{start, int(count - start)});
}

// The sum of coefficient(k) x^k over k in [kFirst, kFirst + kTerms), divided by x^kFirst. Halving
// the range keeps the chains of dependent operations short.
template <double (*coefficient)(int), int kTerms, int kFirst = 0>
Doubles series(Doubles x) {
  if constexpr (kTerms == 1) {
    constexpr double kValue = coefficient(kFirst);
    return all(kValue);
  } else {
    constexpr int kLow = 1 << (31 - __builtin_clz(kTerms - 1));
    Doubles power = x;
    for (int k = 1; k < kLow; k *= 2) power *= power;
    return series<coefficient, kLow, kFirst>(x) +
           power * series<coefficient, kTerms - kLow, kFirst + kLow>(x);
  }
}

constexpr double kLn2 = 0.6931471805599453;
constexpr double log_coefficient(int k) { return 2 / kLn2 / (2 * k + 1); }
constexpr double exp_coefficient(int k) { return k == 0 ? 1 : exp_coefficient(k - 1) * kLn2 / k; }

// Errors are below 1e-14 and 2e-7.
enum class Precision { kDouble, kSingle };

// For x >= 0. Zero and subnormal numbers give about -1023.
template <Precision precision = Precision::kDouble>
Doubles log2(Doubles x) {
  // x = 2^e f with f within a factor of sqrt(2) of 1, and log f = 2 atanh((f - 1) / (f + 1)).
  const Words one = Words(all(1));
  const Words biased = (Words(x) + (one - Words(all(0.7071067811865476)))) >> 52;
  const Doubles f = Doubles(Words(x) - (biased << 52) + one), s = (f - 1) / (f + 1);
  const Doubles e = Doubles(biased | Words(all(0x1p52))) - (0x1p52 + 1023);
  constexpr int kTerms = precision == Precision::kDouble ? 9 : 4;
  return e + s * series<log_coefficient, kTerms>(s * s);
}

// The argument is cut off at +-900, which leaves room for sums and products of the results.
template <Precision precision = Precision::kDouble>
Doubles exp2(Doubles x) {
  x = lower(higher(x, all(-900)), all(900));
  const Doubles rounded = x + 0x1.8p52;  // its low bits are the nearest integer
  constexpr int kTerms = precision == Precision::kDouble ? 12 : 7;
  return Doubles(Words(series<exp_coefficient, kTerms>(x - (rounded - 0x1.8p52))) +
                 (Words(rounded) << 52));
}

}  // namespace
}  // namespace graphreg::GRAPHREG_ISA
