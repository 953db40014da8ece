#include "spectral/blocks.hpp"

namespace graphreg {
namespace {

constexpr Offset kRowsPerTask = 4096;

}  // namespace

Block to_block(DenseIn x, const Vector& scales, Runtime& runtime) {
  Block block(Index(x.rows()), int(x.cols()), runtime);
  runtime.for_ranges(x.rows(), kRowsPerTask, [&](Offset begin, Offset end, int) {
    for (Offset i = begin; i < end; ++i) {
      for (Offset c = 0; c < x.cols(); ++c) block[i][c] = x(i, c) * scales[i];
    }
  });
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
  const RecurrenceStep step{terms, graph.offsets, graph.columns, graph.weights, row_scales.data(),
                            x[0],  source[0],     out[0]};
  const Offset grain = 1 + graph.grain() / (x.width() > 4 ? 4 : 1);
  runtime.for_ranges(graph.n, grain, [&](Offset begin, Offset end, int) {
    GRAPHREG_DISPATCH(take_step)(step, x.width(), {Index(begin), Index(end)});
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
