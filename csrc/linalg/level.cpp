#include "linalg/level.hpp"

#include <limits>

#include "base/errors.hpp"

namespace graphreg {
namespace {

// Rows move only within windows of this many, which keeps neighbours close.
constexpr Index kWindow = 1024;

// Rows that were next to each other are mostly neighbours, and should not share a slice. This
// step, near the golden section of the window, spreads them evenly.
constexpr Index kShuffleStep = 633;

// Writes the rows of `order` to `sorted` so that those of like length come together. Rows longer
// than `usual` are too rare to find their like in one window, and go first.
void sort_by_length(const LevelGraph& graph, std::span<const Index> order, const Offset* before,
                    Index usual, Index* sorted) {
  const Index count = Index(order.size());
  const auto length = [&](Index k) { return Index(before[k + 1] - before[k]); };
  Index* out = sorted;
  for (Index k = 0; k < count; ++k) {
    if (length(k) > usual) *out++ = order[k];
  }
  std::stable_sort(sorted, out,
                   [&](Index a, Index b) { return graph.length(a) > graph.length(b); });

  std::vector<Index> starts;
  for (Index window = 0; window < count; window += kWindow) {
    // Going down and up in turn keeps the slice across two windows even.
    const bool falling = window / kWindow % 2 == 0;
    const auto for_window = [&](const auto& visit) {
      for (Index k = 0; k < kWindow; ++k) {
        const Index shuffled = window + k * kShuffleStep % kWindow;
        if (shuffled >= count || length(shuffled) > usual) continue;
        visit(order[shuffled], falling ? usual - length(shuffled) : length(shuffled));
      }
    };
    starts.assign(usual + 2, 0);
    for_window([&](Index, Index key) { ++starts[key + 1]; });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for_window([&](Index row, Index key) { out[starts[key]++] = row; });
    out += starts.back();
  }
}

bool holds(Range rows, Index i) { return (i >= rows.begin) & (i < rows.end); }

void fill_slice(const LevelGraph& graph, Range part, Range phase, Index first, Level& level) {
  Slice& slice = level.slices[first / kSliceRows];
  const std::span steps(level.steps.data() + slice.start, slice.length);
  const Index* const position_of = level.position_of.data();
  const Index zero_row = level.size, stride = level.stride;
  EdgeStep padding{};
  std::fill_n(padding.to, kSliceRows, zero_row);
  std::ranges::fill(steps, padding);
  for (Index lane = 0; lane < kSliceRows && first + lane < level.n; ++lane) {
    const Index row = level.source_of[first + lane];
    __builtin_prefetch(graph.begins + level.source_of[std::min(first + lane + 32, level.n - 1)]);
    graph.prefetch(level.source_of[std::min(first + lane + 16, level.n - 1)]);
    EdgeStep* step = steps.data();
    for (Offset e = graph.begins[row], end = graph.ends[row]; e < end; ++e, ++step) {
      step->to[lane] = position_of[graph.columns[e]];
      step->weight[lane] = graph.single(graph.weights[e]);
    }
  }

  float degrees[kSliceRows] = {}, undamped[kSliceRows] = {};
  Index crosses[kSliceRows] = {};
  for (EdgeStep& step : steps) {
#pragma GCC unroll 1
    for (Index lane = 0; lane < kSliceRows; ++lane) {
      const Index to = step.to[lane];
      const Index outside = -Index(holds(phase, to) & !holds(part, to));
      const Index beside = -Index(holds({first, first + kSliceRows}, to));
      degrees[lane] += step.weight[lane];
      undamped[lane] += step.weight[lane] * float(-(outside | beside));
      crosses[lane] |= outside;
      step.to[lane] = to - (stride & outside);
    }
  }
  slice.crosses = false;
  for (Index lane = 0; lane < kSliceRows; ++lane) {
    level.degrees[first + lane] = degrees[lane];
    const float share = undamped[lane] > 0 ? undamped[lane] / degrees[lane] : 0;
    level.damping[first + lane] = kDamping * share * undamped[lane];
    slice.crosses |= crosses[lane] != 0;
  }
}

}  // namespace

Level::Level(const LevelGraph& graph, const Buffer<Index>& order, Offset finer_parts,
             Runtime& runtime, bool in_phases)
    : n(graph.n), entries(graph.entries), source_of(n), position_of(n) {
  // An odd number of cache lines keeps the vectors out of each other's cache sets.
  const Offset rows_with_spares = ((Offset(n) / 16 + 2 + finer_parts) | 1) * 16;
  if (rows_with_spares > std::numeric_limits<Index>::max() - 2 * kWindow) {
    throw TooLarge(message("A component of ", n, " vertices is past the solver's limit"));
  }
  stride = Index(rows_with_spares);
  size = (n + kSliceRows - 1) / kSliceRows * kSliceRows;

  const auto before = prefix_sums<Offset>(
      size, [&](Offset k) { return k < n ? graph.length(order[k]) : 0; }, runtime);
  parts = Parts(size, before.data(), kSliceRows, runtime.threads(), in_phases);

  slices = Buffer<Slice>(size / kSliceRows);
  const Index usual = Index(4 * entries / n + 16);
  parts.run(runtime, [&](Range rows, Offset) {
    const Index end = std::min(rows.end, n);
    sort_by_length(graph, {order.data() + rows.begin, order.data() + end}, &before[rows.begin],
                   usual, &source_of[rows.begin]);
    for (Index first = rows.begin; first < end; first += kSliceRows) {
      Index length = 0;
      for (Index i = first; i < std::min(first + kSliceRows, end); ++i) {
        position_of[source_of[i]] = i;
        length = std::max(length, graph.length(source_of[i]));
      }
      slices[first / kSliceRows].length = length;
    }
  });
  Offset step_count = 0;
  for (Slice& slice : slices) slice.start = std::exchange(step_count, step_count + slice.length);

  steps = Buffer<EdgeStep>(step_count + kStepsPastEnd);
  std::fill_n(&steps[step_count], kStepsPastEnd, EdgeStep{});
  degrees = Buffer<float>(size);
  damping = Buffer<float>(size);
  fill(graph, runtime);
}

void Level::fill(const LevelGraph& graph, Runtime& runtime) {
  parts.run(runtime, [&](Range rows, Offset part) {
    const Range phase = parts.phase_of(part);
    for (Index first = rows.begin; first < rows.end; first += kSliceRows) {
      fill_slice(graph, rows, phase, first, *this);
      if (first % 16384 == 0) runtime.poll();
    }
  });
}

void Level::smooth(const CycleKernels& kernels, const LevelView& view, const CgVectors& vectors,
                   Runtime& runtime) const {
  const auto sweep = [&](Range rows, Offset) { kernels.sweep(view, rows, vectors); };
  parts.run_by_phase(runtime, sweep);
  if (parts.size() > 1) {
    parts.run(runtime, [&](Range rows, Offset) { kernels.share(view, rows, vectors); });
  }
  parts.run_by_phase(runtime, sweep);
}

void Level::link(const Buffer<Index>& aggregate_of, const Buffer<Index>& order, const Level& coarse,
                 Runtime& runtime) {
  parents = Buffer<Index>(size);
  shared_parents.resize(parts.size());
  parts.run(runtime, [&](Range rows, Offset part) {
    constexpr Index kNone = Aggregates::kNone;
    const Index shared = part == 0 ? kNone : aggregate_of[order[rows.begin - 1]];
    shared_parents[part] = shared == kNone ? coarse.sink(part) : coarse.position_of[shared];
    for (Index i = rows.begin; i < rows.end; ++i) {
      const Index parent = i < n ? aggregate_of[source_of[i]] : kNone;
      parents[i] = parent == kNone    ? coarse.sink(part)
                   : parent == shared ? coarse.stand_in(part)
                                      : coarse.position_of[parent];
    }
  });
}

}  // namespace graphreg
