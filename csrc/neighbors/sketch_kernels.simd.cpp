// Products of int16 are exact, and on x86 twice as fast as those of float32. Testing them while
// they are still in registers spares the pass over memory that a BLAS product would need.

#include "neighbors/sketch_kernels.hpp"

#include "neighbors/lanes.hpp"

namespace graphreg::GRAPHREG_ISA {
namespace {

// For each lane, a running sum of the products of adjacent pairs.
#if defined(__aarch64__)
struct PairSums {
  int32x4_t low = {}, high = {};
  void add(Shorts a, Shorts b) {
    low = vmlal_s16(low, vget_low_s16(int16x8_t(a)), vget_low_s16(int16x8_t(b)));
    high = vmlal_high_s16(high, int16x8_t(a), int16x8_t(b));
  }
  Ints total() const { return Ints(vpaddq_s32(low, high)); }
};
#else
struct PairSums {
  Ints sums = {};
  void add(Shorts a, Shorts b) {
#if defined(__AVX2__)
    sums += Ints(_mm256_madd_epi16(__m256i(a), __m256i(b)));
#elif defined(__x86_64__)
    sums += Ints(_mm_madd_epi16(__m128i(a), __m128i(b)));
#else
    for (int l = 0; l < kFloatLanes; ++l)
      sums[l] += a[2 * l] * b[2 * l] + a[2 * l + 1] * b[2 * l + 1];
#endif
#ifdef __x86_64__
    asm("" : "+x"(sums));  // or GCC regroups the sums and runs out of registers
#endif
  }
  Ints total() const { return sums; }
};
#endif

using Tile = Floats[kStripRows][2];

// The scores of a strip against the 2 * kFloatLanes columns from `first` on.
template <bool kByRow = false>
[[gnu::always_inline]] inline void score_tile(const Strip& strip, const PanelView& columns,
                                              int first, Tile& scores) {
  const long width = columns.width, lane = first % kPanelSize;
  const std::int16_t* const panel = columns.values + (first - lane) * width + 2 * lane;
  PairSums sums[kStripRows][2];
#pragma GCC unroll 4
  for (long j = 0; j < width; j += 2) {
    const Shorts left = load<Shorts>(panel + j * kPanelSize);
    const Shorts right = load<Shorts>(panel + j * kPanelSize + 2 * kFloatLanes);
#pragma GCC unroll 8
    for (int r = 0; r < kStripRows; ++r) {
      const Shorts pair = Shorts(load<std::int32_t>(strip.rows[r].values + j) - Ints{});
      sums[r][0].add(pair, left);
      sums[r][1].add(pair, right);
    }
  }
#pragma GCC unroll 2
  for (int v = 0; v < 2; ++v) {
    const Floats scales = load<Floats>(columns.scales + first + v * kFloatLanes);
    const Floats halves = load<Floats>(columns.halves + first + v * kFloatLanes);
#pragma GCC unroll 8
    for (int r = 0; r < kStripRows; ++r) {
      const Floats products = __builtin_convertvector(sums[r][v].total(), Floats);
      const Floats half = kByRow ? strip.rows[r].half - Floats{} : halves;
      scores[r][v] = half - products * scales * strip.rows[r].scale;
    }
  }
}

int filter(const Strip& strip, const PanelView& columns, const float* limits, Hit* hits) {
  int count = 0;
  for (int first = 0; first < columns.panels * kPanelSize; first += 2 * kFloatLanes) {
    Tile bounds;
    score_tile(strip, columns, first, bounds);
    std::uint64_t within = 0;
#pragma GCC unroll 2
    for (int v = 0; v < 2; ++v) {
      const Floats column_limits =
          limits ? load<Floats>(limits + first + v * kFloatLanes) : -__builtin_inff() - Floats{};
#pragma GCC unroll 8
      for (int r = 0; r < kStripRows; ++r) {
        bounds[r][v] += strip.rows[r].half;
        const Floats limit = higher(column_limits, strip.limits[r] - Floats{});
        within |= std::uint64_t(bits_of(bounds[r][v] <= limit)) << (2 * r + v) * kFloatLanes;
      }
    }
    for (; within; within &= within - 1) {
      const unsigned bit = unsigned(__builtin_ctzll(within)), across = 2 * kFloatLanes;
      hits[count++] = {std::uint16_t(bit / across), std::uint16_t(first + bit % across),
                       load<float>(reinterpret_cast<const char*>(bounds) + 4 * bit)};
    }
  }
  return count;
}

template <bool kByRow>
void score(const Strip& strip, const PanelView& columns, float* scores) {
  const int count = columns.panels * kPanelSize;
  for (int first = 0; first < count; first += 2 * kFloatLanes) {
    Tile tile;
    score_tile<kByRow>(strip, columns, first, tile);
    for (int r = 0; r < kStripRows; ++r) {
      for (int v = 0; v < 2; ++v) store(scores + r * count + first + v * kFloatLanes, tile[r][v]);
    }
  }
}

Sketch quantize(const double* x, double norm, int width, std::int16_t* values) {
  const float scale = higher(float(norm / kSketchNorm), 1e-18f);
  const double inverse = 1 / double(scale);
  // Adding and subtracting this rounds to a whole number.
  constexpr double kRounder = 0x1.8p52;
  Doubles errors = {};
  double error = 0;
  int j = 0;
  for (; j + kDoubleLanes <= width; j += kDoubleLanes) {
    const Doubles exact = load<Doubles>(x + j) * inverse;
    const Doubles off = (exact + kRounder) - kRounder - exact;
    errors += off * off;
  }
  for (int l = 0; l < kDoubleLanes; ++l) error += errors[l];
  error += 0.25 * (width - j);
  std::int32_t squared = 0;
  for (j = 0; j < width; ++j) values[j] = std::int16_t(int(x[j] * inverse + kRounder - kRounder));
  for (j = 0; j < width; ++j) squared += values[j] * values[j];
  // (r + e + e')^2 <= kStretch r^2 + 2 kWeight (e^2 + e'^2). One more unit of squared error covers
  // the projection's rounding, and 2e-6 that of the float32 arithmetic on products.
  constexpr double kWeight = kStretch / (kStretch - 1);
  const double half = squared * (0.5 - 1e-6) - kWeight * (error + 1);
  return {values, scale, float(half * scale * scale)};
}

int position_of_least(const float* scores, int count) {
  Floats even = __builtin_inff() - Floats{}, odd = even;
  for (int c = 0; c < count; c += 2 * kFloatLanes) {
    even = lower(load<Floats>(scores + c), even);
    odd = lower(load<Floats>(scores + c + kFloatLanes), odd);
  }
  float least = __builtin_inff();
  for (int l = 0; l < kFloatLanes; ++l) least = lower(lower(even[l], odd[l]), least);
  for (int c = 0; c < count; c += kFloatLanes) {
    const unsigned found = bits_of(load<Floats>(scores + c) == least);
    if (found) return c + __builtin_ctz(found);
  }
  return 0;
}

void lower_to(const float* scores, float origin, int count, float* least) {
  for (int c = 0; c < count; c += kFloatLanes) {
    store(least + c, lower(load<Floats>(scores + c) - origin, load<Floats>(least + c)));
  }
}

}  // namespace

const SketchKernels& sketch_kernels() {
  static constexpr SketchKernels kTable = {quantize,          filter,  score<false>, score<true>,
                                           position_of_least, lower_to};
  return kTable;
}

}  // namespace graphreg::GRAPHREG_ISA
