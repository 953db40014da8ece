#include "neighbors/row_kernels.hpp"

#include "base/vectors.hpp"

namespace graphreg::GRAPHREG_ISA {
namespace {

using Byte = std::uint8_t;

// As integers, magnitudes keep their order and NaN is above them all.
template <class T, class Bits, Bits kMagnitude>
double largest(const void* row, int size) {
  Bits top = 0;
  for (int j = 0; j < size; ++j) {
    top = higher(top, Bits(load<Bits>(static_cast<const T*>(row) + j) & kMagnitude));
  }
  return double(load<T>(&top));
}

template <class T>
void widen(const void* row, int size, double factor, double* __restrict out) {
  for (int j = 0; j < size; ++j) out[j] = double(static_cast<const T*>(row)[j]) * factor;
}

template <class T>
Doubles load_doubles(const T* from) {
#if defined(__AVX512F__)
  // The unmasked forms of these draw false warnings from GCC 12.
  if constexpr (sizeof(T) == 1) {
    return _mm512_maskz_cvtepi32_pd(0xff, _mm256_cvtepu8_epi32(_mm_loadu_si64(from)));
  }
  if constexpr (sizeof(T) == 4) return _mm512_maskz_cvtps_pd(0xff, load<__m256>(from));
  return load<Doubles>(from);
#elif defined(__AVX2__)
  if constexpr (sizeof(T) == 1) {
    return _mm256_cvtepi32_pd(_mm_cvtepu8_epi32(_mm_cvtsi32_si128(load<int>(from))));
  }
  if constexpr (sizeof(T) == 4) return _mm256_cvtps_pd(load<__m128>(from));
  return load<Doubles>(from);
#else
#ifdef __aarch64__
  if constexpr (sizeof(T) == 4) return vcvt_f64_f32(vld1_f32(from));  // GCC 12 goes lane by lane
#endif
  return Doubles{double(from[0]), double(from[1])};
#endif
}

// The sum of the squares of terms(j), a vector of terms from j on, and then of the last few
// term(j).
template <class Terms, class Term>
auto sum_of_squares(int size, const Terms& terms, const Term& term) {
  using Vector = decltype(terms(0));
  using Scalar = decltype(term(0));
  constexpr int kLanes = sizeof(Vector) / sizeof(Scalar);
  Vector sums[4] = {};
  int j = 0;
  for (; j + 4 * kLanes <= size; j += 4 * kLanes) {
    for (int s = 0; s < 4; ++s) {
      const Vector next = terms(j + s * kLanes);
      sums[s] += next * next;
    }
  }
  Vector total = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  for (; j + kLanes <= size; j += kLanes) total += terms(j) * terms(j);
  Scalar sum = sum_of_lanes(total);
  for (; j < size; ++j) sum += term(j) * term(j);
  return sum;
}

double squared_norm(const double* row, int size) {
  return sum_of_squares(
      size, [&](int j) { return load<Doubles>(row + j); }, [&](int j) { return row[j]; });
}

double between_bytes(const Byte* a, const Byte* b, int size) {
  constexpr int kSafeRun = 1 << 15;  // squares of bytes that fit an int32
  double total = 0;
  for (int left = size; left > 0; left -= kSafeRun, a += kSafeRun, b += kSafeRun) {
    std::int32_t sum = 0;
    const int run = lower(left, kSafeRun);
#ifdef __AVX512F__
    __m512i even = {}, odd = {};
    for (int j = 0; j < run; j += 64) {
      const __mmask64 present = ~0ull >> higher(j + 64 - run, 0);
      const __m512i x = _mm512_maskz_loadu_epi8(present, a + j);
      const __m512i y = _mm512_maskz_loadu_epi8(present, b + j);
      const __m512i gaps = _mm512_subs_epu8(x, y) | _mm512_subs_epu8(y, x);
      const __m512i low = gaps & _mm512_set1_epi16(0xff), high = _mm512_srli_epi16(gaps, 8);
      even = _mm512_dpwssd_epi32(even, low, low);
      odd = _mm512_dpwssd_epi32(odd, high, high);
    }
    sum += sum_of_lanes(Ints(even) + Ints(odd));
#else
    for (int j = 0; j < run; ++j) {
      const std::int16_t difference = std::int16_t(a[j] - b[j]);
      sum += difference * difference;
    }
#endif
    total += sum;
  }
  return total;
}

// Most candidates fail, and float32 shows that in a quarter of the time.
bool surely_beyond(const float* a, float factor_a, const float* b, float factor_b, int size,
                   double reach) {
  const float rough = sum_of_squares(
      size, [&](int j) { return load<Floats>(a + j) * factor_a - load<Floats>(b + j) * factor_b; },
      [&](int j) { return a[j] * factor_a - b[j] * factor_b; });
  // Factors other than 1 make unit vectors, whose rounding moves `rough` by less than 2e-6.
  const double floor = factor_a == 1 && factor_b == 1 ? 1e-30 : 2e-6;
  return rough < 1e38f && rough * (1 - 1e-7 * (size + 8.0)) > reach + floor;
}

template <class A, class B>
double squared_distance(const void* row_a, double factor_a, const void* row_b, double factor_b,
                        int size, [[maybe_unused]] double reach) {
  const A* const a = static_cast<const A*>(row_a);
  const B* const b = static_cast<const B*>(row_b);
  const bool unscaled = factor_a == 1 && factor_b == 1;
  if constexpr (sizeof(A) == 1 && sizeof(B) == 1) {
    if (unscaled) return between_bytes(a, b, size);
  }
  if constexpr (sizeof(A) == 4 && sizeof(B) == 4) {
    if (size >= 64 && reach < 1e38 && lower(factor_a, factor_b) > 1e-30 &&
        surely_beyond(a, float(factor_a), b, float(factor_b), size, reach)) {
      return __builtin_inf();
    }
  }
  if (unscaled) {
    return sum_of_squares(
        size, [&](int j) { return load_doubles(a + j) - load_doubles(b + j); },
        [&](int j) { return double(a[j]) - double(b[j]); });
  }
  // Adding zero rounds each product. Fusing one of them into the subtraction would break symmetry.
  return sum_of_squares(
      size,
      [&](int j) {
        return (load_doubles(a + j) * factor_a + 0.0) - (load_doubles(b + j) * factor_b + 0.0);
      },
      [&](int j) { return (a[j] * factor_a + 0.0) - (b[j] * factor_b + 0.0); });
}

}  // namespace

const RowKernels& row_kernels() {
  static constexpr RowKernels kTable = {
      {largest<Byte, Byte, 0xff>, largest<float, std::int32_t, INT32_MAX>,
       largest<double, std::int64_t, INT64_MAX>},
      {widen<Byte>, widen<float>, widen<double>},
      squared_norm,
      {{squared_distance<Byte, Byte>, squared_distance<Byte, float>,
        squared_distance<Byte, double>},
       {squared_distance<float, Byte>, squared_distance<float, float>,
        squared_distance<float, double>},
       {squared_distance<double, Byte>, squared_distance<double, float>,
        squared_distance<double, double>}}};
  return kTable;
}

}  // namespace graphreg::GRAPHREG_ISA
