#include "linalg/residual.hpp"

#include <cmath>

namespace graphreg {

Residual::Residual(const CsrView& system_graph, const double* system_anchors,
                   const Block& right_side, const Block& x, Runtime& runtime, const bool* stirred)
    : graph(system_graph),
      anchors(system_anchors),
      b(right_side),
      values(Offset(graph.n) * x.width()) {
  update(x, runtime, stirred);
}

void Residual::update(const Block& x, Runtime& runtime, const bool* stirred) {
  const Kernels& kernels = kernels_for(x.width());
  const SystemView system{graph.n, graph.offsets, graph.columns, graph.weights, anchors, stirred};
  // Squares could overflow, so each piece sums them in a unit of its own, while it is in cache.
  const Offset grain = graph.grain();
  std::vector<PerColumn> squares((graph.n + grain - 1) / grain);
  const auto maxima = tally_rows(graph.n, grain, runtime, [&](Range rows, Tally& tally) {
    std::fill_n(tally.first, x.width(), 1e-300);
    kernels.residual(system, rows, b[0], x[0], values.data(), tally);
    PerColumn scale;
    for (int c = 0; c < x.width(); ++c) scale[c] = 1 / tally.first[c];
    kernels.squares(rows, values.data(), scale.data(), squares[rows.begin / grain].data());
  });
  unit = largest(maxima, &Tally::first);
  largest_x = largest(maxima, &Tally::second);
  rounding_scale = largest(maxima, &Tally::third);
  for (int c = 0; c < x.width(); ++c) {
    double sum = 0;
    for (std::size_t piece = 0; piece < squares.size(); ++piece) {
      const double share = maxima[piece].first[c] / unit[c];
      sum += squares[piece][c] * share * share;
    }
    norm[c] = std::sqrt(sum) * unit[c];
    rounding_scale[c] *= largest_x[c] * std::sqrt(double(graph.n));
  }
}

double Residual::norm_of_sum(const PerColumn& weights, Runtime& runtime) const {
  const int width = b.width();
  double largest_term = 1e-300;
  for (int c = 0; c < width; ++c) {
    largest_term = std::max(largest_term, std::abs(weights[c]) * unit[c]);
  }
  PerColumn scaled;
  for (int c = 0; c < width; ++c) scaled[c] = weights[c] / largest_term;
  const auto squares = tally_rows(graph.n, 1 << 14, runtime, [&](Range rows, Tally& tally) {
    double all = 0;
    for (Offset i = rows.begin; i < rows.end; ++i) {
      double sum = 0;
      for (int c = 0; c < width; ++c) sum += scaled[c] * values[i * width + c];
      all += sum * sum;
    }
    tally.first[0] = all;
  });
  return std::sqrt(total(squares, &Tally::first)[0]) * largest_term;
}

}  // namespace graphreg
