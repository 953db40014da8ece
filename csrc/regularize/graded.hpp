#pragma once

#include "spectral/dense.hpp"

namespace graphreg {

// Solves with the kernel K = B B' + R, where the columns of B may differ by a hundred decades.
//
// Forming K would lose all but the largest columns. Instead B = Q T, with pivoting, so that the
// rows of T fall in size as the columns of B did. Then Q'KQ = T T' + Q'RQ is graded from its top
// left corner, and Cholesky's method is accurate on that.
class GradedKernel {
 public:
  struct Solution {
    Dense dual;   // K^-1 y
    Dense modes;  // B' K^-1 y
  };

  GradedKernel(Dense b, Dense r, Runtime& runtime);

  // False if K is singular to working precision. Nothing else may be called then.
  bool is_factored() const { return factor_.has_value(); }
  Solution solve(Dense y, Runtime& runtime) const;
  Vector inverse_diagonal(Runtime& runtime) const;

 private:
  PivotedQr qr_;
  Dense t_;
  std::optional<Dense> factor_;
};

}  // namespace graphreg
