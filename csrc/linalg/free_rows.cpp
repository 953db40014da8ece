#include "linalg/free_rows.hpp"

#include "linalg/refine.hpp"
#include "linalg/scales.hpp"

namespace graphreg {
namespace {

// The share of the rows from which it pays, even against a graph that is set up already.
constexpr double kManyHeld = 1.0 / 3;

class FreeRows final : public Corrector {
 public:
  // free_before[i] counts the free rows before row i.
  FreeRows(const CsrView& whole, const WeightRange& range, const double* anchors,
           const Buffer<Index>& free_before, Method method, Runtime& runtime)
      : rows_(free_before[whole.n]), anchors_(rows_.size()) {
    runtime.for_each(whole.n, [&](Offset i) {
      if (anchors[i] != kHeld) rows_[free_before[i]] = Index(i);
    });
    cut_out(whole, anchors, free_before, runtime);
    Setup setup(graph_.view(), range.heaviest, runtime);
    corrector_ = corrector_for_all_scales(setup, range, anchors_.data(), method, runtime);
  }

  // It solves for x itself. The residual's rounding errors would swamp a faintly tied cluster.
  Correction correct(Residual& residual, const Goal& goal, int max_iterations, Block& x,
                     Runtime& runtime) override {
    const int width = x.width();
    const Index count = Index(rows_.size());
    Block b(count, width, runtime), free_x(count, width, runtime);
    runtime.for_each(count, [&](Offset k) {
      for (int c = 0; c < width; ++c) free_x[k][c] = std::exchange(x[rows_[k]][c], 0);
    });
    residual.update(x, runtime);
    runtime.for_each(count, [&](Offset k) {
      for (int c = 0; c < width; ++c) b[k][c] = residual.values[Offset(rows_[k]) * width + c];
    });
    Goal inner = goal;
    for (int c = 0; c < width; ++c) inner.scale[c] = std::max(goal.scale[c], residual.largest_x[c]);
    Residual left(graph_.view(), anchors_.data(), b, free_x, runtime);
    const Outcome outcome = refine(*corrector_, left, inner, max_iterations, free_x, runtime);
    runtime.for_each(count, [&](Offset k) {
      for (int c = 0; c < width; ++c) x[rows_[k]][c] = free_x[k][c];
    });
    Correction correction{outcome.iterations};
    if (!outcome.converged) correction.error.fill(kUnknownError);
    return correction;
  }

 private:
  // Edges to held rows become anchors.
  void cut_out(const CsrView& whole, const double* anchors, const Buffer<Index>& free_before,
               Runtime& runtime) {
    const auto is_free = [&](Index j) { return free_before[j + 1] - free_before[j]; };
    const auto length = [&](Index k) {
      Index count = 0;
      double anchor = anchors[rows_[k]];
      for (Offset e = whole.offsets[rows_[k]]; e < whole.offsets[rows_[k] + 1]; ++e) {
        count += is_free(whole.columns[e]);
        anchor += whole.weights[e] * (1 - is_free(whole.columns[e]));
      }
      anchors_[k] = anchor;
      return count;
    };
    graph_ = Csr::with_row_lengths(Index(rows_.size()), length, runtime);
    for_rows(graph_.view(), runtime, [&](Index k, int) {
      Offset e = whole.offsets[rows_[k]];
      for (Offset out = graph_.offsets[k], end = graph_.offsets[k + 1]; out < end; ++e) {
        graph_.columns[out] = free_before[whole.columns[e]];
        graph_.weights[out] = whole.weights[e];
        out += is_free(whole.columns[e]);
      }
    });
  }

  Buffer<Index> rows_;
  Buffer<double> anchors_;
  Csr graph_;
  std::unique_ptr<Corrector> corrector_;
};

}  // namespace

std::unique_ptr<Corrector> corrector_of_free_rows(const CsrView& graph, const WeightRange& range,
                                                  const double* anchors, Method method,
                                                  Runtime& runtime) {
  const auto held = tally_rows(graph.n, 1 << 15, runtime, [&](Range rows, Tally& tally) {
    tally.first[0] = double(std::count(anchors + rows.begin, anchors + rows.end, kHeld));
  });
  const double count = total(held, &Tally::first)[0];
  if (count < kManyHeld * graph.n || count == graph.n) return nullptr;
  const auto free_before =
      prefix_sums<Index>(graph.n, [&](Offset i) { return anchors[i] != kHeld; }, runtime);
  return std::make_unique<FreeRows>(graph, range, anchors, free_before, method, runtime);
}

}  // namespace graphreg
