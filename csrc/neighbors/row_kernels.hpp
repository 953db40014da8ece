#pragma once

#include "base/dispatch.hpp"

namespace graphreg {

enum Element { kByte, kFloat, kDouble, kElementCount };

// Loops over dense rows as the caller stores them, indexed by the rows' element types.
struct RowKernels {
  // The largest absolute value, or something not finite if the row holds such a value.
  double (*largest[kElementCount])(const void* row, int size);
  void (*widen[kElementCount])(const void* row, int size, double factor, double* out);
  double (*squared_norm)(const double* row, int size);
  // The same bits whichever row comes first. Past `reach` it may return any value past `reach`.
  double (*squared_distance[kElementCount][kElementCount])(const void* a, double factor_a,
                                                           const void* b, double factor_b, int size,
                                                           double reach);
};

GRAPHREG_DECLARE_PER_ISA(const RowKernels& row_kernels())

}  // namespace graphreg
