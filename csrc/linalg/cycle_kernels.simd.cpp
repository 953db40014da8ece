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
      return {Vector{v[0], v[0], v[1], v[1]}, {}};
    } else {
      return Piece::all(*v);
    }
  }

  static auto spread_rows(const Index* to) {
    using Rows = typename Lanes<unsigned, kLanes>::Head;
    float bits[kRows];
    __builtin_memcpy(bits, to, sizeof bits);
    return Rows(spread(bits).head);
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

// `to` if `keep`, and otherwise `zero_row`. A branch here could not be predicted.
inline Offset select(bool keep, Offset to, Offset zero_row) {
  Offset row = keep ? to : zero_row;
  asm("" : "+r"(row));  // keeps the compiler from making one
  return row;
}

// Where x need not be small, edges are summed as w (x_j - x_i), never as w x_j less d x_i: a flat x
// then gives exactly zero, however heavy the edges inside a cluster are beside those that leave it.
enum Summand { kValues, kDifferences };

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

  template <class Map>
  static auto reading(const Map& map) {
    return [map](const float* block, const Index* to) { return gather(block, to, map); };
  }

  // Calls finish(row, sum over the steps [begin, end)) for each piece of the slice at `first`. The
  // steps are read in the direction in which the caller goes through the slices.
  template <Summand kSummand, int kDirection = 1, class Read, class Finish>
  [[gnu::always_inline]] static void sum_edges(const LevelView& level, const Slice& slice,
                                               Index begin, Index end, Index first, const float* x,
                                               const Read& read, const Finish& finish) {
    const EdgeStep* const start = level.steps + slice.start + (kDirection > 0 ? begin : end - 1);
    const EdgeStep* const stop = start + kDirection * (end - begin);
#pragma GCC unroll 2
    for (int lane = 0; lane < kSliceRows; lane += kPieces * kRows) {
      Piece own[kPieces], sum[kPieces];
#pragma GCC unroll 8
      for (int k = 0; k < kPieces; ++k) {
        sum[k] = Piece::all(0);
        own[k] = kSummand == kDifferences ? load(x, first + lane + k * kRows) : sum[k];
      }
      for (const EdgeStep* step = start; step != stop; step += kDirection) {
        __builtin_prefetch(step + kDirection * kStepsAhead);
#pragma GCC unroll 8
        for (int k = 0; k < kPieces; ++k) {
          Piece value = read(x, step->to + lane + k * kRows);
          if constexpr (kSummand == kDifferences) value = value - own[k];
          sum[k] += value * spread(step->weight + lane + k * kRows);
        }
      }
#pragma GCC unroll 8
      for (int k = 0; k < kPieces; ++k) finish(first + lane + k * kRows, sum[k]);
    }
  }

  // The same for the lower or the upper edges alone. Narrow blocks read the others too and discard
  // them, where that is safe; wide ones read the zero row instead.
  template <bool kLower, class Finish>
  [[gnu::always_inline]] static void sum_side(const LevelView& level, Index first, const float* x,
                                              const Finish& finish) {
    const Slice& slice = level.slices[first / kSliceRows];
    const Index begin = kLower ? 0 : slice.upper_begin;
    const Index end = kLower ? slice.lower_end : slice.length;
    if constexpr (kRows > 1) {
      if (!kLower || !slice.crosses) {
        const auto discarding = [&](const float* block, const Index* to) {
          const auto is_lower = Pieces<W>::spread_rows(to) < unsigned(first);
          const auto values = gather(block, to, kAsStored).head;
          return Piece{(kLower ? is_lower : ~is_lower) ? values : decltype(values){}, {}};
        };
        return sum_edges<kValues>(level, slice, begin, end, first, x, discarding, finish);
      }
    }
    const auto chosen = [&](Index to) {
      return select((unsigned(to) < unsigned(first)) == kLower, to, level.zero_row);
    };
    sum_edges<kValues>(level, slice, begin, end, first, x, reading(chosen), finish);
  }

  static void sweep_forward(const LevelView& view, Range rows, const CgVectors& vectors) {
    const FlushSubnormals flush;
    const LevelView level = view;
    const CgVectors v = vectors;
    for (Index first = rows.begin; first < rows.end; first += kSliceRows) {
      const bool crosses = level.slices[first / kSliceRows].crosses;
      sum_side<true>(level, first, v.z, [&](Index i, const Piece& sum) {
        const Piece z = (load(v.r, i) + sum) * spread(level.inverse_diagonal + i);
        store(v.z, i, z);
        if (crosses) store(v.az, i, z);
      });
    }
  }

  // The sweep has balanced each row's lower edges, so only the upper ones are left.
  static void restrict_residual(const LevelView& view, Range rows, const CgVectors& vectors,
                                float* coarse) {
    const FlushSubnormals flush;
    const LevelView level = view;
    const float* const z = vectors.z;
    for (Index first = rows.begin; first < rows.end; first += kSliceRows) {
      sum_side<false>(level, first, z, [&](Index i, const Piece& sum) {
        float left[kLanes];
        (sum + load(z, i) * spread(level.damping + i)).store(left);
        for (int k = 0; k < kRows; ++k) {
          const Index parent = level.parents[i + k];
          put(coarse, parent, at(coarse, parent) + at(left, k));
        }
      });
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
        const Piece z = load(v.z, i) + gather(coarse, level.parents + i, kAsStored);
        store(v.z, i, z);
        if (crosses) store(v.az, i, z);
      }
    }
  }

  static void sweep_backward(const LevelView& view, Range rows, const CgVectors& vectors) {
    const FlushSubnormals flush;
    const LevelView level = view;
    const CgVectors v = vectors;
    for (Index first = rows.end - kSliceRows; first >= rows.begin; first -= kSliceRows) {
      const Slice slice = level.slices[first / kSliceRows];
      sum_edges<kDifferences, -1>(level, slice, 0, slice.length, first, v.z, reading(kAsStored),
                                  [&](Index i, const Piece& inflow) {
                                    const Piece z = load(v.z, i);
                                    const Piece left =
                                        load(v.r, i) - z * spread(level.excess + i) + inflow;
                                    store(v.z, i, z + left * spread(level.inverse_diagonal + i));
                                  });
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
      const auto finish = [&](Index i, const Piece& inflow) {
        const Piece z = load(v.z, i);
        const Piece az = (z * spread(level.excess + i) - inflow)
                             .where_nonzero(spread(level.inverse_diagonal + i));
        store(v.az, i, az);
        z_r += z * load(v.r, i);
        z_az += z * az;
        if (!first_step) z_ap += z * load(v.ap, i);
      };
      for (const Index end = sum_end(first, rows); first < end; first += kSliceRows) {
        const Slice slice = level.slices[first / kSliceRows];
        if (slice.crosses) {
          sum_edges<kDifferences>(level, slice, 0, slice.length, first, v.z, reading(current),
                                  finish);
        } else {
          sum_edges<kDifferences>(level, slice, 0, slice.length, first, v.z, reading(kAsStored),
                                  finish);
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
                       const float* betas, bool first_step) {
    const FlushSubnormals flush;
    const CgVectors v = vectors;
    const Piece alpha = repeat(alphas), beta = repeat(betas);
    for (Index i = rows.begin; i < rows.end; i += kRows) {
      const Piece z = load(v.z, i);
      store(v.x, i, first_step ? alpha * z : load(v.x, i) + alpha * (z - beta * load(v.p, i)));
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

  static constexpr CycleKernels kTable = {
      W,     sweep_forward, restrict_residual, prolong, sweep_backward,
      apply, advance,       conclude,          narrow,  widen_add};
};

template <int kColumns>
using Loops = PaddedLoops<kColumns>;

}  // namespace

const CycleKernels& cycle_kernels_of_width(int width) { return table_of_width<Loops>(width); }

}  // namespace graphreg::GRAPHREG_ISA
