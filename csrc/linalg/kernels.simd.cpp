#include "linalg/kernels.hpp"

#include "linalg/row_lanes.hpp"

namespace graphreg::GRAPHREG_ISA {
namespace {

constexpr Offset kEntriesAhead = 48;

template <int W>
struct Loops : RowLanes<W> {
  using RowLanes<W>::at, RowLanes<W>::put, RowLanes<W>::add_to, RowLanes<W>::raise;
  using Double = Lanes<double, W>;

  // Edges are summed as w (x_j - x_i), so that a flat x gives exactly zero.
  static void residual(const SystemView& view, Range rows, const double* b, const double* x,
                       double* r, Tally& tally) {
    const SystemView system = view;
    Double largest_r = Double::all(0), largest_x = largest_r;
    double largest_diagonal = 0;
    const bool is_far = W > 2 && outgrows_cache(system.n, W * sizeof(double));
    const Offset last = system.offsets[rows.end];
    for (Index i = rows.begin; i < rows.end; ++i) {
      const Double own = at(x, i);
      largest_x = largest_x.max(own.abs());
      double diagonal = system.anchors[i];
      Double sum = Double::all(0);
      if (diagonal != kHeld) {
        sum = at(b, i) - own * diagonal;
        const double* const weights = system.weights;
        const auto inflow = [&](Offset e) {
          if (is_far && e + kEntriesAhead < last) {
            const double* const ahead = x + Offset(system.columns[e + kEntriesAhead]) * W;
            __builtin_prefetch(ahead);
            if (W > 8) __builtin_prefetch(ahead + W - 1);
          }
          return (at(x, system.columns[e]) - own) * weights[e];
        };
        Offset e = system.offsets[i];
        const Offset end = system.stirred && !system.stirred[i] ? e : system.offsets[i + 1];
        // A long row would wait on its own additions.
        for (; end - e >= 24; e += 4) {
          sum += (inflow(e) + inflow(e + 1)) + (inflow(e + 2) + inflow(e + 3));
          diagonal += (weights[e] + weights[e + 1]) + (weights[e + 2] + weights[e + 3]);
        }
        for (; e < end; ++e) {
          sum += inflow(e);
          diagonal += weights[e];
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

  static void squares(Range rows, const double* r, const double* scales, double* sums) {
    const Double scale = Double::load(scales);
    Double sum = Double::all(0);
    for (Index i = rows.begin; i < rows.end; ++i) {
      const Double scaled = at(r, i) * scale;
      sum += scaled * scaled;
    }
    add_to(sums, sum);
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

  static constexpr Kernels kTable = {residual, squares, solve_factored};
};

}  // namespace

const Kernels& kernels_of_width(int width) { return table_of_width<Loops>(width); }

}  // namespace graphreg::GRAPHREG_ISA
