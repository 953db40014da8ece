// Products of int16 are exact, and on x86 at least twice as fast as those of float32. Testing them
// while they are still in registers spares the pass over memory that a BLAS product would need.

#include "neighbors/sketch_kernels.hpp"

#include "base/vectors.hpp"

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
#if defined(__AVX512F__)
    sums = Ints(_mm512_dpwssd_epi32(__m512i(sums), __m512i(a), __m512i(b)));
#elif defined(__AVX2__)
    sums += Ints(_mm256_madd_epi16(__m256i(a), __m256i(b)));
#elif defined(__x86_64__)
    sums += Ints(_mm_madd_epi16(__m128i(a), __m128i(b)));
#else
    for (int l = 0; l < kFloatLanes; ++l)
      sums[l] += a[2 * l] * b[2 * l] + a[2 * l + 1] * b[2 * l + 1];
#endif
#ifdef __x86_64__
    asm("" : "+v"(sums));  // or GCC regroups the sums and runs out of registers
#endif
  }
  Ints total() const { return sums; }
};
#endif

// A tile is a strip's rows by some vectors of columns. Its sums fill half of the registers.
constexpr int kTileVectors = kVectorBytes == 64 ? 4 : 2;

// Calls use(first column, scores[kStripRows][vectors]) for tiles that cover the columns from
// `first` on. What is left at the end goes to narrower tiles.
template <bool kByRow, int kVectors = kTileVectors, class Use>
[[gnu::always_inline]] inline void score_tiles(const Strip& strip, const PanelView& columns,
                                               const Use& use, int first = 0) {
  constexpr int kColumns = kVectors * kFloatLanes;
  const std::int64_t width = columns.width;
  for (; first + kColumns <= columns.panels * kPanelSize; first += kColumns) {
    const std::int64_t lane = kColumns < kPanelSize ? first % kPanelSize : 0;
    const std::int16_t* const panel = columns.values + (first - lane) * width + 2 * lane;
    const std::int64_t next_vector =
        kFloatLanes < kPanelSize ? 2 * kFloatLanes : kPanelSize * width;
    PairSums sums[kStripRows][kVectors];
    std::int64_t j = 0;
#pragma GCC unroll 2
    do {
      Shorts pairs[kVectors];
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        pairs[v] = load<Shorts>(panel + j * kPanelSize + v * next_vector);
      }
#pragma GCC unroll 4
      for (int r = 0; r < kStripRows; ++r) {
        const Shorts pair = Shorts(load<std::int32_t>(strip.rows[r].values + j) - Ints{});
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v) sums[r][v].add(pair, pairs[v]);
      }
      j += 2;
    } while (j < width);
    Floats scores[kStripRows][kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      const Floats scales = load<Floats>(columns.scales + first + v * kFloatLanes);
      const Floats halves = load<Floats>(columns.halves + first + v * kFloatLanes);
#pragma GCC unroll 4
      for (int r = 0; r < kStripRows; ++r) {
        const Floats products = __builtin_convertvector(sums[r][v].total(), Floats);
        const Floats half = kByRow ? strip.rows[r].half - Floats{} : halves;
        scores[r][v] = half - products * scales * strip.rows[r].scale;
      }
    }
    use(first, scores);
  }
  if constexpr (kColumns > kPanelSize) {
    score_tiles<kByRow, kVectors / 2>(strip, columns, use, first);
  }
}

int filter(const Strip& strip, const PanelView& columns, const float* limits, Hit* hits) {
  int count = 0;
  const auto list_hits = [&]<int kVectors>(int first, Floats(&bounds)[kStripRows][kVectors]) {
    Floats excess[kStripRows][kVectors], least = __builtin_inff() - Floats{};
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      const Floats column_limits =
          limits ? load<Floats>(limits + first + v * kFloatLanes) : -__builtin_inff() - Floats{};
#pragma GCC unroll 4
      for (int r = 0; r < kStripRows; ++r) {
        bounds[r][v] += strip.rows[r].half;
        excess[r][v] = bounds[r][v] - higher(column_limits, strip.limits[r] - Floats{});
        least = lower(excess[r][v], least);
      }
    }
    if (!bits_at_most(least, Floats{})) return;
    // One word of bits at a time, so that there are few branches to guess.
    constexpr int kAcross = kVectors * kFloatLanes, kRows = kAcross <= 16 ? 4 : 64 / kAcross;
#pragma GCC unroll 4
    for (int top = 0; top < kStripRows; top += kRows) {
      std::uint64_t within = 0;
#pragma GCC unroll 8
      for (int t = 0; t < kRows * kVectors; ++t) {
        const unsigned bits = bits_at_most(excess[top + t / kVectors][t % kVectors], Floats{});
        within |= std::uint64_t(bits) << t * kFloatLanes;
      }
      for (; within; within &= within - 1) {
        const unsigned bit = unsigned(__builtin_ctzll(within));
        hits[count++] = {std::uint16_t(top + bit / kAcross), std::uint16_t(first + bit % kAcross),
                         load<float>(reinterpret_cast<const char*>(bounds[top]) + 4 * bit)};
      }
    }
  };
  score_tiles<false>(strip, columns, list_hits);
  return count;
}

template <bool kByRow>
void score(const Strip& strip, const PanelView& columns, float* scores) {
  score_tiles<kByRow>(strip, columns, [&](int first, const auto& tile) {
    for (int r = 0; r < kStripRows; ++r) {
      store(scores + r * columns.panels * kPanelSize + first, tile[r]);
    }
  });
}

Sketch quantize(const double* x, double norm, int width, std::int16_t* values) {
  const float scale = higher(float(norm / kSketchNorm), 1e-18f);
  const double inverse = 1 / double(scale);
  // Adding and subtracting this rounds to a whole number.
  constexpr double kRounder = 0x1.8p52;
  Doubles errors = {};
  int j = 0;
  for (; j + kDoubleLanes <= width; j += kDoubleLanes) {
    const Doubles exact = load<Doubles>(x + j) * inverse;
    const Doubles off = (exact + kRounder) - kRounder - exact;
    errors += off * off;
  }
  const double error = sum_of_lanes(errors) + 0.25 * (width - j);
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
  Floats lanes = __builtin_inff() - Floats{};
  for (int c = 0; c < count; c += kFloatLanes) lanes = lower(load<Floats>(scores + c), lanes);
  float least = __builtin_inff();
  for (int l = 0; l < kFloatLanes; ++l) least = lower(lanes[l], least);
  for (int c = 0; c < count; c += kFloatLanes) {
    const unsigned found = bits_at_most(load<Floats>(scores + c), least - Floats{});
    if (found) return c + __builtin_ctz(found);
  }
  return 0;
}

void lower_to(const float* scores, float origin, int count, float* least) {
  for (int c = 0; c < count; c += kFloatLanes) {
    store(least + c, lower(load<Floats>(scores + c) - origin, load<Floats>(least + c)));
  }
}

int list_between(const float* scores, int count, float half, float low, float high, int row,
                 Hit* hits) {
  int listed = 0;
  for (int first = 0; first < count; first += 64) {
    std::uint64_t within = 0;
    for (int c = first; c < lower(count, first + 64); c += kFloatLanes) {
      const Floats bounds = load<Floats>(scores + c) + half;
      const unsigned bits =
          bits_at_most(bounds, high - Floats{}) & ~bits_at_most(bounds, low - Floats{});
      within |= std::uint64_t(bits) << (c - first);
    }
    for (; within; within &= within - 1) {
      const int c = first + __builtin_ctzll(within);
      hits[listed++] = {std::uint16_t(row), std::uint16_t(c), scores[c] + half};
    }
  }
  return listed;
}

}  // namespace

const SketchKernels& sketch_kernels() {
  static constexpr SketchKernels kTable = {quantize,          filter,   score<false>, score<true>,
                                           position_of_least, lower_to, list_between};
  return kTable;
}

}  // namespace graphreg::GRAPHREG_ISA
