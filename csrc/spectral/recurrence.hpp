#pragma once

#include "linalg/kernels.hpp"

namespace graphreg {

// One step of a three-term recurrence on a block, where (L x)_i is the sum of w (x_i - x_j):
//   out_i = product row_scales_i (L x)_i + own x_i + kept out_i + added source_i
struct Terms {
  double product, own, kept, added;
};

struct RecurrenceStep : Terms {
  const Offset* offsets;
  const Index* columns;
  const double *weights, *row_scales;
  const double *x, *source;
  double* out;
  Offset prefetch_end;  // the rows of x are prefetched for the edges before this one
};

GRAPHREG_DECLARE_PER_ISA(void take_step(const RecurrenceStep& step, int width, Range rows))

}  // namespace graphreg
