#include "spectral/blocks.hpp"

#include <ranges>

namespace graphreg {
namespace {

constexpr Offset kRowsPerTask = 1024, kRowsInCache = 8192;

}  // namespace

void copy_to_block(DenseIn x, const Vector& scales, Block& block, Runtime& runtime) {
  runtime.for_ranges(x.rows(), kRowsPerTask, [&](Offset begin, Offset end, int) {
    for (Offset i = begin; i < end; ++i) {
      for (Offset c = 0; c < x.cols(); ++c) block[i][c] = x(i, c) * scales[i];
      std::fill(block[i] + x.cols(), block[i] + block.width(), 0);
    }
  });
}

Block to_block(DenseIn x, const Vector& scales, Runtime& runtime) {
  Block block(Index(x.rows()), int(x.cols()), runtime);
  copy_to_block(x, scales, block, runtime);
  return block;
}

void from_block(const Block& block, const Vector& scales, DenseOut x, Runtime& runtime) {
  runtime.for_ranges(x.rows(), kRowsPerTask, [&](Offset begin, Offset end, int) {
    for (Offset c = 0; c < x.cols(); ++c) {
      for (Offset i = begin; i < end; ++i) x(i, c) = block[i][c] * scales[i];
    }
  });
}

void recur(const CsrView& graph, const Vector& row_scales, Terms terms, const Block& x,
           const Block& source, Block& out, Runtime& runtime) {
  const Offset first = graph.offsets[0], last = graph.offsets[graph.n];
  const RecurrenceStep step{terms,
                            graph.offsets,
                            graph.columns,
                            graph.weights,
                            row_scales.data(),
                            x[0],
                            source[0],
                            out[0],
                            graph.n > kRowsInCache ? last : first};
  // With one part for each thread, its rows stay in its cache from step to step.
  const Offset work = (last - first) * (x.width() > 4 ? 4 : 1);
  const Offset parts = std::clamp<Offset>(work >> 15, 1, runtime.threads());
  const auto start = [&](Offset part) {
    const auto is_before = [&](Index i) {
      const auto cost = [&](Index row) { return graph.offsets[row] - first + 4 * Offset(row); };
      return cost(i) * parts < cost(graph.n) * part;
    };
    const auto rows = std::views::iota(Index(0), graph.n);
    return Index(std::ranges::partition_point(rows, is_before) - rows.begin());
  };
  runtime.for_tasks(parts, [&](Offset part, int) {
    GRAPHREG_DISPATCH(take_step)(step, x.width(), {start(part), start(part + 1)});
  });
  runtime.poll();
}

Vector row_sums(const CsrView& rows, Runtime& runtime) {
  Vector sums(rows.n);
  for_rows(rows, runtime, [&](Index i, int) {
    sums[i] =
        std::accumulate(rows.weights + rows.offsets[i], rows.weights + rows.offsets[i + 1], 0.0);
  });
  return sums;
}

}  // namespace graphreg
