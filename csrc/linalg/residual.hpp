#pragma once

#include "graph/csr.hpp"
#include "linalg/block.hpp"

namespace graphreg {

// The true residual b - (L + diag(anchors)) x, in double precision and from the original weights.
// It is zero on rows with an infinite anchor, whose x is given.
struct Residual {
  // `stirred` may mark the only rows on which x differs from a neighbour's, to spare the rest.
  Residual(const CsrView& system_graph, const double* system_anchors, const Block& right_side,
           const Block& x, Runtime& runtime, const bool* stirred = nullptr);

  void update(const Block& x, Runtime& runtime, const bool* stirred = nullptr);
  // The norm of the columns' sum, each times its weight.
  double norm_of_sum(const PerColumn& weights, Runtime& runtime) const;

  CsrView graph;
  const double* anchors;
  const Block& b;

  Buffer<double> values;
  PerColumn unit{};  // about the largest entry
  PerColumn norm{};
  PerColumn largest_x{};
  // Rounding x to double precision alone can leave a norm of up to epsilon times this.
  PerColumn rounding_scale{};
};

}  // namespace graphreg
