#pragma once

#include <functional>

#include "spectral/dense.hpp"

namespace graphreg {

// A search for the largest eigenvalues of a symmetric matrix F, on the complement of known vectors.
struct LanczosSearch {
  std::function<void(DenseOut)> apply;  // in place
  Index wanted;
  double tol;    // on |F v - value v| / value
  double floor;  // values at or below this are of no interest
  double range;  // nor are those more than this factor below the largest, which rounding hides
  int max_steps;

  int block_size() const { return std::min(wanted, 16); }
  Index basis_size() const { return 3 * wanted + std::max(6 * block_size(), 40); }
};

// From the largest down.
struct RitzPairs {
  Vector values, relative_residuals;
  Dense vectors;
};

// Block Lanczos with full reorthogonalisation and thick restarts. It returns the leading pairs that
// are of interest, have converged, and cannot have a missing copy before them; so, maybe fewer than
// wanted. Unless the block size is 1, the basis must be well short of the whole space.
RitzPairs largest_eigenpairs(const LanczosSearch& search, DenseIn known, Random& random,
                             Runtime& runtime);

}  // namespace graphreg
