#pragma once

#include "base/dispatch.hpp"
#include "base/types.hpp"

// Products of tall column-major matrices, of which one has only a few columns. BLAS would spend as
// long repacking the other as multiplying by it.
namespace graphreg {

template <class T>
struct Columns {
  T* data;
  Offset stride, count;
};

// small += a'b, and c += a small, over `rows` rows. `small` is packed.
GRAPHREG_DECLARE_PER_ISA(void add_inner_products(Offset rows, Columns<const double> a,
                                                 Columns<const double> b, double* small))
GRAPHREG_DECLARE_PER_ISA(void add_combinations(Offset rows, Columns<const double> a,
                                               const double* small, Columns<double> c))

}  // namespace graphreg
