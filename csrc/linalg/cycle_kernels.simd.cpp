#include "linalg/cycle_kernels.hpp"

#include "linalg/row_lanes.hpp"

namespace graphreg::GRAPHREG_ISA {
namespace {

#if defined(__AVX512F__) || defined(__aarch64__)
constexpr int kRegisters = 32;
#else
constexpr int kRegisters = 16;
#endif

// The unit of arithmetic: one row of a wide block, or a register full of a narrow block's rows.
template <int W>
struct Pieces {
  static constexpr int kLanes = W > 2 ? W : kVectorBytes > 16 ? 8 : 4;
  static constexpr int kRows = kLanes / W;
  using Piece = Lanes<float, kLanes>;
  using Vector = typename Piece::Head;

  static Piece load(const float* block, Offset i) { return Piece::load(block + i * W); }
  static void store(float* block, Index i, const Piece& value) {
    value.store(block + Offset(i) * W);
  }

  // One number for each row, repeated across its columns.
  static Piece spread(const float* v) {
    if constexpr (W == 1) {
      return Piece::load(v);
    } else if constexpr (kRows == 4) {
      const auto four = Lanes<float, 4>::load(v).head;
      return {__builtin_shufflevector(four, four, 0, 0, 1, 1, 2, 2, 3, 3), {}};
    } else if constexpr (kRows == 2) {
      const auto two = Lanes<float, 2>::load(v).head;
      return {__builtin_shufflevector(two, two, 0, 0, 1, 1), {}};
    } else {
      return Piece::all(*v);
    }
  }

  // One number for each column, repeated in every row.
  static Piece repeat(const float* per_column) {
    float lanes[kLanes];
    for (int k = 0; k < kLanes; ++k) lanes[k] = per_column[k % W];
    return Piece::load(lanes);
  }

  // The rows map(to[0]), map(to[1]), ... Plain loads beat gather instructions on many processors.
  template <class Map>
  static Piece gather(const float* block, const Index* to, const Map& map) {
    const auto one = [&](int k) { return block[map(to[k])]; };
    const auto two = [&](int k) {
      double pair;
      __builtin_memcpy(&pair, block + 2 * Offset(map(to[k])), sizeof pair);
      return pair;
    };
    using Pairs = typename Lanes<double, kLanes / 2>::Head;
    if constexpr (kRows == 1) {
      return load(block, map(*to));
    } else if constexpr (kRows == 8) {
      return {Vector{one(0), one(1), one(2), one(3), one(4), one(5), one(6), one(7)}, {}};
    } else if constexpr (W == 1) {
      return {Vector{one(0), one(1), one(2), one(3)}, {}};
    } else if constexpr (kRows == 4) {
      return {Vector(Pairs{two(0), two(1), two(2), two(3)}), {}};
    } else {
      return {Vector(Pairs{two(0), two(1)}), {}};
    }
  }
};

constexpr int kStepsAhead = 48;  // how far the edges are prefetched

constexpr auto kAsStored = [](Index to) { return to; };

// The weights in a first guess. Flat aggregates are stiffer than the smooth error that they stand
// for, so their correction falls short. A Jacobi step from zero needs no pass over the edges.
constexpr float kCoarseShare = 1.15f, kJacobiShare = 0.8f;

// Twelve columns are padded to a whole cache line, which is faster to fetch than parts of two.
template <int kColumns, int W = kColumns == 12 ? 16 : kColumns>
struct PaddedLoops : Pieces<W>, RowLanes<W> {
  using Pieces<W>::kRows, Pieces<W>::kLanes, Pieces<W>::load, Pieces<W>::store, Pieces<W>::spread,
      Pieces<W>::repeat, Pieces<W>::gather;
  using RowLanes<W>::at, RowLanes<W>::put, RowLanes<W>::add_to, RowLanes<W>::raise;
  using Piece = typename Pieces<W>::Piece;
  using Doubles = Lanes<double, kColumns>;

  // As many pieces go in step as leave half the registers free.
  static constexpr int pieces_in_step() {
    const int registers = (kLanes + Piece::kHead - 1) / Piece::kHead;
    int pieces = kSliceRows / kRows;
    while (pieces > 1 && 4 * pieces * registers > kRegisters) pieces /= 2;
    return pieces;
  }
  static constexpr int kPieces = pieces_in_step();

  // Single-precision sums are moved to the tally this often, before they lose digits.
  static constexpr Index kRowsPerSum = 256 * kRows;
  static Index sum_end(Index begin, Range rows) {
    return rows.end - begin > kRowsPerSum ? begin + kRowsPerSum : rows.end;
  }

  // Calls finish(row, z, the sum of w (z_j - z)) for each piece of the slice at `first`. Summing
  // differences, and not w z_j less d z, gives exactly zero on a flat z, however heavy the edges
  // inside a cluster are beside those that leave it.
  template <class Map, class Finish>
  [[gnu::always_inline]] static void sum_edges(const LevelView& level, Index first, const float* z,
                                               const Map& map, const Finish& finish) {
    const Slice& slice = level.slices[first / kSliceRows];
    const EdgeStep *const start = level.steps + slice.start, *const stop = start + slice.length;
    const bool is_far = kRows == 1 && outgrows_cache(level.zero_row, W * sizeof(float));
#pragma GCC unroll 2
    for (int lane = 0; lane < kSliceRows; lane += kPieces * kRows) {
      Piece own[kPieces], sum[kPieces];
#pragma GCC unroll 8
      for (int k = 0; k < kPieces; ++k) {
        sum[k] = Piece::all(0);
        own[k] = load(z, first + lane + k * kRows);
      }
      for (const EdgeStep* step = start; step != stop; ++step) {
        __builtin_prefetch(step + kStepsAhead);
        if (is_far) {
#pragma GCC unroll 8
          for (int k = 0; k < kPieces; ++k) {
            __builtin_prefetch(z + Offset(map(step[kStepsPastEnd].to[lane + k])) * W);
          }
        }
#pragma GCC unroll 8
        for (int k = 0; k < kPieces; ++k) {
          const Piece value = gather(z, step->to + lane + k * kRows, map);
          sum[k] += (value - own[k]) * spread(step->weight + lane + k * kRows);
        }
      }
#pragma GCC unroll 8
      for (int k = 0; k < kPieces; ++k) finish(first + lane + k * kRows, own[k], sum[k]);
    }
  }

  static void restrict_residual(const LevelView& level, Range rows, const CgVectors& vectors,
                                float* coarse) {
    const FlushSubnormals flush;
    const Index* const parents = level.parents;
    const float* const r = vectors.r;
    const auto add = [&](Index i, const auto& value) { put(coarse, i, at(coarse, i) + value); };
    for (Index first = rows.begin; first < rows.end; first += kSliceRows) {
      Index differences = 0;
      for (Index k = 0; k < kSliceRows; ++k) differences |= parents[first + k] ^ parents[first];
      if (differences != 0) {
        for (Index k = 0; k < kSliceRows; ++k) add(parents[first + k], at(r, first + k));
        continue;
      }
      // Additions to one row would wait for each other.
      auto sum = at(r, first);
      for (Index k = 1; k < kSliceRows; ++k) sum += at(r, first + k);
      add(parents[first], sum);
    }
  }

  static void prolong(const LevelView& view, Range rows, const CgVectors& vectors,
                      const float* coarse) {
    const FlushSubnormals flush;
    const LevelView level = view;
    const CgVectors v = vectors;
    for (Index first = rows.begin; first < rows.end; first += kSliceRows) {
      const bool crosses = level.slices[first / kSliceRows].crosses;
      for (Index i = first; i < first + kSliceRows; i += kRows) {
        Piece z = load(v.r, i) * spread(level.inverse_diagonal + i) * kJacobiShare;
        if (coarse) z += gather(coarse, level.parents + i, kAsStored) * kCoarseShare;
        store(v.z, i, z);
        if (crosses) store(v.az, i, z);
      }
    }
  }

  static void sweep(const LevelView& view, Range rows, const CgVectors& vectors) {
    const FlushSubnormals flush;
    const LevelView level = view;
    const CgVectors v = vectors;
    const auto relax = [&](Index i, const Piece& z, const Piece& inflow) {
      const Piece left = load(v.r, i) - z * spread(level.excess + i) + inflow;
      store(v.z, i, z + left * spread(level.inverse_diagonal + i));
    };
    for (Index first = rows.begin; first < rows.end; first += kSliceRows) {
      sum_edges(level, first, v.z, kAsStored, relax);
    }
  }

  static void share(const LevelView& view, Range rows, const CgVectors& vectors) {
    const LevelView level = view;
    const CgVectors v = vectors;
    for (Index first = rows.begin; first < rows.end; first += kSliceRows) {
      if (!level.slices[first / kSliceRows].crosses) continue;
      for (Index i = first; i < first + kSliceRows; i += kRows) store(v.az, i, load(v.z, i));
    }
  }

  static void apply(const LevelView& view, Range rows, const CgVectors& vectors, bool first_step,
                    Tally& tally) {
    const FlushSubnormals flush;
    const LevelView level = view;
    const CgVectors v = vectors;
    const auto current = [&](Index to) { return to + ((to >> 31) & level.stride); };
    for (Index first = rows.begin; first < rows.end;) {
      Piece z_r = Piece::all(0), z_az = z_r, z_ap = z_r;
      const auto finish = [&](Index i, const Piece& z, const Piece& inflow) {
        const Piece az = (z * spread(level.excess + i) - inflow)
                             .where_nonzero(spread(level.inverse_diagonal + i));
        store(v.az, i, az);
        z_r += z * load(v.r, i);
        z_az += z * az;
        if (!first_step) z_ap += z * load(v.ap, i);
      };
      for (const Index end = sum_end(first, rows); first < end; first += kSliceRows) {
        if (level.slices[first / kSliceRows].crosses) {
          sum_edges(level, first, v.z, current, finish);
        } else {
          sum_edges(level, first, v.z, kAsStored, finish);
        }
      }
      add_to(tally.first, z_r);
      add_to(tally.second, z_az);
      add_to(tally.third, z_ap);
    }
  }

  static void advance(Range rows, const CgVectors& vectors, const float* alphas, const float* betas,
                      bool first_step, Tally& tally) {
    const FlushSubnormals flush;
    const CgVectors v = vectors;
    const Piece alpha = repeat(alphas), beta = repeat(betas);
    for (Index i = rows.begin; i < rows.end;) {
      Piece r_r = Piece::all(0), largest_step = r_r, largest_x = r_r;
      for (const Index end = sum_end(i, rows); i < end; i += kRows) {
        Piece p = load(v.z, i), ap = load(v.az, i), x = Piece::all(0);
        if (!first_step) {
          p = p - beta * load(v.p, i);
          ap = ap - beta * load(v.ap, i);
          x = load(v.x, i);
        }
        const Piece step = alpha * p, r = load(v.r, i) - alpha * ap;
        x += step;
        store(v.p, i, p), store(v.ap, i, ap), store(v.x, i, x), store(v.r, i, r);
        r_r += r * r;
        largest_step = largest_step.max(step.abs());
        largest_x = largest_x.max(x.abs());
      }
      add_to(tally.first, r_r);
      raise(tally.second, largest_step);
      raise(tally.third, largest_x);
    }
  }

  static void conclude(Range rows, const CgVectors& vectors, const float* alphas,
                       const float* betas) {
    const FlushSubnormals flush;
    const CgVectors v = vectors;
    const Piece alpha = repeat(alphas), beta = repeat(betas);
    for (Index i = rows.begin; i < rows.end; i += kRows) {
      store(v.x, i, load(v.x, i) + alpha * (load(v.z, i) - beta * load(v.p, i)));
    }
  }

  static void narrow(Range rows, const Index* sources, const double* from, int pitch,
                     const double* scales, float* single) {
    const Doubles scale = Doubles::load(scales);
    for (Index i = rows.begin; i < rows.end; ++i) {
      double lanes[W] = {};
      (Doubles::load(from + Offset(sources[i]) * pitch) * scale).store(lanes);
      for (int c = 0; c < W; ++c) single[Offset(i) * W + c] = float(lanes[c]);
    }
  }

  static void widen_add(Range rows, const Index* sources, const float* single, const double* scales,
                        double* to, int pitch) {
    const Doubles scale = Doubles::load(scales);
    for (Index i = rows.begin; i < rows.end; ++i) {
      double lanes[kColumns];
      for (int c = 0; c < kColumns; ++c) lanes[c] = single[Offset(sources[i]) * W + c];
      double* const row = to + Offset(i) * pitch;
      (Doubles::load(row) + Doubles::load(lanes) * scale).store(row);
    }
  }

  static constexpr CycleKernels kTable = {W,     restrict_residual, prolong,  sweep,  share,
                                          apply, advance,           conclude, narrow, widen_add};
};

template <int kColumns>
using Loops = PaddedLoops<kColumns>;

}  // namespace

const CycleKernels& cycle_kernels_of_width(int width) { return table_of_width<Loops>(width); }

}  // namespace graphreg::GRAPHREG_ISA
