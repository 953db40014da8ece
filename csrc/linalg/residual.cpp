#include "linalg/residual.hpp"

#include <cmath>

namespace graphreg {

Residual::Residual(const CsrView& system_graph, const double* system_anchors,
                   const Block& right_side, const Block& x, Runtime& runtime)
    : graph(system_graph),
      anchors(system_anchors),
      b(right_side),
      values(Offset(graph.n) * x.width()),
      normalized(values.size()) {
  update(x, runtime);
}

void Residual::update(const Block& x, Runtime& runtime) {
  const Kernels& kernels = kernels_for(x.width());
  const SystemView system{graph.offsets, graph.columns, graph.weights, anchors};
  const auto maxima = tally_rows(graph.n, graph.grain(), runtime, [&](Range rows, Tally& tally) {
    kernels.residual(system, rows, b[0], x[0], values.data(), tally);
  });
  unit = largest(maxima, &Tally::first);
  largest_x = largest(maxima, &Tally::second);
  rounding_scale = largest(maxima, &Tally::third);

  PerColumn scale{};
  for (int c = 0; c < x.width(); ++c) {
    unit[c] = std::max(unit[c], 1e-300);
    scale[c] = 1 / unit[c];
    rounding_scale[c] *= largest_x[c] * std::sqrt(double(graph.n));
  }
  const auto squares = tally_rows(graph.n, 1 << 14, runtime, [&](Range rows, Tally& tally) {
    kernels.narrow(rows, values.data(), scale.data(), normalized.data(), tally);
  });
  norm = total(squares, &Tally::first);
  for (int c = 0; c < x.width(); ++c) norm[c] = std::sqrt(norm[c]) * unit[c];
}

}  // namespace graphreg
