#include "graph/powers.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "base/machine.hpp"
#include "base/random.hpp"

namespace graphreg {
namespace {

// Makes one row at a time by multiplying a unit vector, so no lower power is ever stored.
class RowMaker {
 public:
  RowMaker(const CsrView& graph, int power) : graph_(graph), power_(power), slots_(graph.n, -1) {}

  // Lists the vertices within `power` hops, nearest first, and returns their number.
  Index explore(Index row) {
    for (const Index i : ball_) slots_[i] = -1;
    ball_.clear();
    within_.clear();
    if (graph_.offsets[row] == graph_.offsets[row + 1]) return 0;
    slots_[row] = 0;
    ball_.push_back(row);
    for (Index k = 0; within_.size() < std::size_t(power_);) {
      for (within_.push_back(Index(ball_.size())); k < within_.back(); ++k) {
        for (Offset e = graph_.offsets[ball_[k]]; e < graph_.offsets[ball_[k] + 1]; ++e) {
          if (slots_[graph_.columns[e]] >= 0) continue;
          slots_[graph_.columns[e]] = Index(ball_.size());
          ball_.push_back(graph_.columns[e]);
        }
      }
    }
    return Index(ball_.size());
  }

  // The matrix is diag(scales) L diag(scales).
  void write(Index row, const double* scales, Index* columns, double* values) {
    if (explore(row) == 0) return;
    now_.assign(ball_.size(), 0);
    now_[0] = 1;
    for (const Index support : within_) {
      next_.assign(ball_.size(), 0);
      for (Index k = 0; k < support; ++k) {
        const Index i = ball_[k];
        for (Offset e = graph_.offsets[i]; e < graph_.offsets[i + 1]; ++e) {
          const double weight = graph_.weights[e] * scales[i];
          next_[k] += now_[k] * (weight * scales[i]);
          next_[slots_[graph_.columns[e]]] -= now_[k] * (weight * scales[graph_.columns[e]]);
        }
      }
      now_.swap(next_);
    }
    std::ranges::sort(ball_);
    for (const Index i : ball_) {
      *columns++ = i;
      if (!std::isfinite(*values++ = now_[slots_[i]])) {
        throw std::invalid_argument(
            message("power ", power_, " of this Laplacian overflows; scale the weights down"));
      }
    }
  }

 private:
  CsrView graph_;
  int power_;
  std::vector<Index> slots_, ball_, within_;  // within_[h] vertices are at most h hops away
  std::vector<double> now_, next_;
};

void require_fill_fits(double entries, int power) {
  require_memory(12 * entries,
                 message("Power ", power, " of this Laplacian, with about ", std::llround(entries),
                         " entries (the methods do not need it),"));
}

}  // namespace

Csr laplacian_power(const CsrView& graph, int power, bool normalized, Runtime& runtime) {
  if (power < 1 || power > 64) throw std::invalid_argument("power must be from 1 to 64");
  std::vector<RowMaker> makers(runtime.threads(), RowMaker(graph, power));
  const std::vector<Index> sample = Random(0).sample(graph.n, 256);
  double estimate = 0;
  for (const Index row : sample) {
    estimate += double(makers[0].explore(row)) * graph.n / double(sample.size());
    if (estimate > 1e7) require_fill_fits(estimate, power);
    runtime.poll();
  }

  const auto each_row = [&](const char* stage, const auto& body) {
    const Offset grain = 1 + Offset(1e5 * graph.n / (estimate * power + 1));
    runtime.for_ranges(graph.n, grain, [&](Offset begin, Offset end, int thread) {
      runtime.report(stage, double(begin) / graph.n);
      for (Index i = Index(begin); i < end; ++i) body(i, makers[thread]);
    });
  };
  Buffer<Index> lengths(graph.n);
  Buffer<double> scales(graph.n, 1);
  each_row("counting", [&](Index i, RowMaker& maker) {
    lengths[i] = maker.explore(i);
    if (!normalized) return;
    const double* const weights = graph.weights;
    scales[i] = 1 / std::sqrt(std::accumulate(weights + graph.offsets[i],
                                              weights + graph.offsets[i + 1], 0.0));
  });
  require_fill_fits(std::accumulate(lengths.begin(), lengths.end(), 0.0), power);
  Csr result = Csr::with_row_lengths(graph.n, [&](Index i) { return lengths[i]; }, runtime);
  each_row("multiplying", [&](Index i, RowMaker& maker) {
    maker.write(i, scales.data(), result.columns.data() + result.offsets[i],
                result.weights.data() + result.offsets[i]);
  });
  return result;
}

}  // namespace graphreg
