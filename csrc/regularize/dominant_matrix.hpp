#pragma once

#include <optional>

#include "regularize/fit.hpp"
#include "spectral/operator.hpp"

namespace graphreg {

// An S that, with its rows and columns multiplied by some scales, is a connected graph's Laplacian
// plus a diagonal that is not negative. So it can use the multilevel solver. L + c I is such a
// matrix as it stands, and a normalized Laplacian is one when scaled by the roots of the degrees.
class DominantMatrix {
 public:
  // S is `diagonal` less `edges`, and no scale is above 1. Nothing if it is not of this kind.
  static std::optional<DominantMatrix> recognise(const CsrView& edges, const Vector& diagonal,
                                                 const Vector& scales, Runtime& runtime);

  // `anchors` are a VertexForm's.
  Attempt solve(const Fit& fit, const Vector& anchors, const SolveOptions& options,
                Runtime& runtime) const;

 private:
  DominantMatrix(Csr graph, Vector leaks, Vector scales, Runtime& runtime);

  Csr graph_;
  Vector leaks_, scales_;
  Operator a_;
};

}  // namespace graphreg
