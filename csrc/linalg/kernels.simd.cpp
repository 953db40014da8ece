#include "linalg/kernels.hpp"

#include "base/lanes.hpp"

namespace graphreg::GRAPHREG_ISA {
namespace {

// Operators are applied as sums of w (x_i - x_j), never as d x_i - sum of w x_j: a flat x then
// gives exactly zero, however heavy the edges inside a cluster are beside those that leave it.
template <int W>
struct Loops {
  using Single = Lanes<float, W>;
  using Double = Lanes<double, W>;

  // Single-precision sums are moved to the tally this often, before they lose digits.
  static constexpr Index kRowsPerSum = 256;

  template <class T>
  static Lanes<T, W> at(const T* block, Index i) {
    return Lanes<T, W>::load(block + Offset(i) * W);
  }
  template <class T>
  static void put(T* block, Index i, const Lanes<T, W>& value) {
    value.store(block + Offset(i) * W);
  }
  template <class T>
  static void add_to(double* tally, const Lanes<T, W>& value) {
    T lanes[W];
    value.store(lanes);
    for (int c = 0; c < W; ++c) tally[c] += lanes[c];
  }
  template <class T>
  static void raise(double* tally, const Lanes<T, W>& value) {
    T lanes[W];
    value.store(lanes);
    for (int c = 0; c < W; ++c) tally[c] = lanes[c] > tally[c] ? lanes[c] : tally[c];
  }
  static Index sum_end(Index begin, Range rows) {
    return rows.end - begin > kRowsPerSum ? begin + kRowsPerSum : rows.end;
  }

  static Single inflow(const Edge* edge, const Edge* end, const float* x, Single own, Single sum) {
    for (; edge != end; ++edge) sum += (at(x, edge->to) - own) * edge->weight;
    return sum;
  }

  // Each new value is pushed to the neighbours, which gives the sweep and its residual in one loop.
  static void sweep_forward(const LevelView& view, Range rows, const float* r, float* x,
                            float* left) {
    const FlushSubnormals flush;
    const LevelView level = view;
    __builtin_memcpy(left + Offset(rows.begin) * W, r + Offset(rows.begin) * W,
                     sizeof(float) * W * (rows.end - rows.begin));
    const Edge* row = level.edges + level.starts[rows.begin];
    for (Index i = rows.begin; i < rows.end; row += level.runs[i++].all) {
      const Single own = at(left, i) * level.inverse_diagonal[i];
      put(x, i, own);
      put(left, i, Single::all(0));
      for (const Edge *edge = row, *end = row + level.runs[i].inside; edge != end; ++edge) {
        const auto [j, weight] = *edge;
        put(left, j, at(left, j) + own * weight);
      }
    }
  }

  static void complete_left(const LevelView& view, Range rows, const float* x, float* left) {
    const FlushSubnormals flush;
    const LevelView level = view;
    for (Index i = rows.begin; i < rows.end; ++i) {
      const RowRuns runs = level.runs[i];
      if (runs.inside == runs.all) continue;
      const Edge* const row = level.edges + level.starts[i];
      put(left, i, inflow(row + runs.inside, row + runs.all, x, at(x, i) * -kDamping, at(left, i)));
    }
  }

  static void restrict_sum(const LevelView& view, const Index* member_starts, const Index* members,
                           Range rows, const float* fine, float* coarse) {
    const FlushSubnormals flush;
    const bool* const coarsened = view.coarsened;
    for (Index i = rows.begin; i < rows.end; ++i) {
      Single sum = Single::all(0);
      for (Index m = member_starts[i]; m < member_starts[i + 1]; ++m) {
        sum += at(fine, members[m]) * float(coarsened[members[m]]);
      }
      put(coarse, i, sum);
    }
  }

  static void prolong_add(const LevelView& view, const Index* parents, Range rows,
                          const float* coarse, float* x, float* z) {
    const FlushSubnormals flush;
    const LevelView level = view;
    for (Index i = rows.begin; i < rows.end; ++i) {
      const Single sum = level.coarsened[i] ? at(x, i) + at(coarse, parents[i]) : at(x, i);
      put(z, i, sum);
      if (level.runs[i].inside != level.runs[i].all) put(x, i, sum);
    }
  }

  static void sweep_backward(const LevelView& view, Range rows, const float* r, const float* x,
                             float* z) {
    const FlushSubnormals flush;
    const LevelView level = view;
    const Edge* row = level.edges + level.starts[rows.end - 1] + level.runs[rows.end - 1].all;
    for (Index i = rows.end - 1; i >= rows.begin; --i) {
      const RowRuns runs = level.runs[i];
      row -= runs.all;
      const Single own = at(z, i);
      Single left =
          inflow(row + runs.inside, row + runs.all, x, own, at(r, i) - own * level.excess[i]);
      left = inflow(row, row + runs.inside, z, own, left);
      put(z, i, own + left * level.inverse_diagonal[i]);
    }
  }

  static void apply(const LevelView& view, Range rows, const CgVectors& vectors, bool first,
                    Tally& tally) {
    const FlushSubnormals flush;
    const LevelView level = view;
    const CgVectors v = vectors;
    const Edge* row = level.edges + level.starts[rows.begin];
    for (Index i = rows.begin; i < rows.end;) {
      Single z_r = Single::all(0), z_az = z_r, z_ap = z_r;
      for (const Index end = sum_end(i, rows); i < end; row += level.runs[i++].all) {
        const Single z = at(v.z, i);
        const Index count = level.inverse_diagonal[i] == 0 ? 0 : level.runs[i].all;
        const Single az = z * level.excess[i] - inflow(row, row + count, v.z, z, Single::all(0));
        put(v.az, i, az);
        z_r += z * at(v.r, i);
        z_az += z * az;
        if (!first) z_ap += z * at(v.ap, i);
      }
      add_to(tally.first, z_r);
      add_to(tally.second, z_az);
      add_to(tally.third, z_ap);
    }
  }

  // Rows are independent here, so narrow blocks go several rows to a register.
  template <int kRows>
  static Index advance_by(Range rows, const CgVectors v, const float* alphas, const float* betas,
                          bool first, Tally& tally) {
    using Group = Lanes<float, W * kRows>;
    float lanes[3][W * kRows];
    for (int k = 0; k < W * kRows; ++k) lanes[0][k] = alphas[k % W], lanes[1][k] = betas[k % W];
    const Group alpha = Group::load(lanes[0]), beta = Group::load(lanes[1]);
    Index i = rows.begin;
    while (rows.end - i >= kRows) {
      Group r_r = Group::all(0), largest_step = r_r, largest_x = r_r;
      for (const Index end = sum_end(i, rows); end - i >= kRows; i += kRows) {
        const Offset k = Offset(i) * W;
        Group p = Group::load(v.z + k), ap = Group::load(v.az + k), x = Group::all(0);
        if (!first) {
          p = p - beta * Group::load(v.p + k);
          ap = ap - beta * Group::load(v.ap + k);
          x = Group::load(v.x + k);
        }
        const Group step = alpha * p, r = Group::load(v.r + k) - alpha * ap;
        x += step;
        p.store(v.p + k), ap.store(v.ap + k), x.store(v.x + k), r.store(v.r + k);
        r_r += r * r;
        largest_step = largest_step.max(step.abs());
        largest_x = largest_x.max(x.abs());
      }
      r_r.store(lanes[0]), largest_step.store(lanes[1]), largest_x.store(lanes[2]);
      for (Index k = 0; k < kRows; ++k) {
        add_to(tally.first, at(lanes[0], k));
        raise(tally.second, at(lanes[1], k));
        raise(tally.third, at(lanes[2], k));
      }
    }
    return i;
  }

  static void advance(Range rows, const CgVectors& vectors, const float* alpha, const float* beta,
                      bool first, Tally& tally) {
    const FlushSubnormals flush;
    if constexpr (W < 8) rows.begin = advance_by<8 / W>(rows, vectors, alpha, beta, first, tally);
    advance_by<1>(rows, vectors, alpha, beta, first, tally);
  }

  static void residual(const SystemView& view, Range rows, const double* b, const double* x,
                       double* r, Tally& tally) {
    const SystemView system = view;
    Double largest_r = Double::all(0), largest_x = largest_r;
    double largest_diagonal = 0;
    for (Index i = rows.begin; i < rows.end; ++i) {
      const Double own = at(x, i);
      largest_x = largest_x.max(own.abs());
      double diagonal = system.anchors[i];
      Double sum = Double::all(0);
      if (diagonal != kHeld) {
        sum = at(b, i) - own * diagonal;
        for (Offset e = system.offsets[i], end = system.offsets[i + 1]; e < end; ++e) {
          sum += (at(x, system.columns[e]) - own) * system.weights[e];
          diagonal += system.weights[e];
        }
        largest_r = largest_r.max(sum.abs());
        largest_diagonal = diagonal > largest_diagonal ? diagonal : largest_diagonal;
      }
      put(r, i, sum);
    }
    raise(tally.first, largest_r);
    raise(tally.second, largest_x);
    raise(tally.third, Double::all(largest_diagonal));
  }

  static void narrow(Range rows, const double* r, const double* scales, float* narrowed,
                     Tally& tally) {
    const Double scale = Double::load(scales);
    Double squares = Double::all(0);
    for (Index i = rows.begin; i < rows.end; ++i) {
      const Double scaled = at(r, i) * scale;
      squares += scaled * scaled;
      double lanes[W];
      scaled.store(lanes);
      for (int c = 0; c < W; ++c) narrowed[Offset(i) * W + c] = float(lanes[c]);
    }
    add_to(tally.first, squares);
  }

  static void widen_add(Range rows, const float* step, const double* scales, double* x) {
    const Double scale = Double::load(scales);
    for (Index i = rows.begin; i < rows.end; ++i) {
      double lanes[W];
      for (int c = 0; c < W; ++c) lanes[c] = step[Offset(i) * W + c];
      put(x, i, at(x, i) + Double::load(lanes) * scale);
    }
  }

  static void solve_factored(const FactorView& view, double* x) {
    const FactorView factor = view;
    for (Index j = 0; j < factor.n; ++j) {
      const Double own = at(x, j);
      for (Index e = factor.starts[j]; e < factor.starts[j + 1]; ++e) {
        put(x, factor.rows[e], at(x, factor.rows[e]) - own * factor.values[e]);
      }
    }
    for (Index j = factor.n - 1; j >= 0; --j) {
      Double sum = at(x, j) * (1 / factor.pivots[j]);
      for (Index e = factor.starts[j]; e < factor.starts[j + 1]; ++e) {
        sum = sum - at(x, factor.rows[e]) * factor.values[e];
      }
      put(x, j, sum);
    }
  }

  static constexpr Kernels kTable = {sweep_forward,  complete_left, restrict_sum,  prolong_add,
                                     sweep_backward, apply,         advance,       residual,
                                     narrow,         widen_add,     solve_factored};
};

}  // namespace

const Kernels& kernels_of_width(int width) {
  switch (width) {
    case 1:
      return Loops<1>::kTable;
    case 2:
      return Loops<2>::kTable;
    case 4:
      return Loops<4>::kTable;
    case 8:
      return Loops<8>::kTable;
    case 12:
      return Loops<12>::kTable;
    default:
      return Loops<kMaxWidth>::kTable;
  }
}

}  // namespace graphreg::GRAPHREG_ISA
