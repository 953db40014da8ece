#pragma once

#include <functional>
#include <optional>

#include "linalg/cholesky.hpp"
#include "spectral/blocks.hpp"

namespace graphreg {

// Part of a symmetric matrix, divided by `unit`. Like any such, it is a Laplacian with weights of
// either sign plus a diagonal, so the solver's kernels and factorisation serve it.
struct SignedLaplacian {
  // Row i is the matrix's source(i), and the column j of that is row_of(source(i), j).
  SignedLaplacian(Index n, const CsrView& matrix, const std::function<Index(Index)>& source,
                  const std::function<Index(Index, Index)>& row_of, Runtime& runtime);

  Dense apply(DenseIn x, Runtime& runtime) const;
  // Of this plus diag(anchors). Nothing if that is not definite in double precision.
  std::optional<Cholesky> factorise(const Vector& anchors,
                                    std::shared_ptr<const EliminationOrder> order,
                                    Runtime& runtime) const;
  Dense solve(const Cholesky& factor, DenseIn r, Runtime& runtime) const;

  Csr edges;
  Vector diagonal, excess, ones;
  double unit;
};

}  // namespace graphreg
