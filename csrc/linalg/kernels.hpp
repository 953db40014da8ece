#pragma once

#include "base/dispatch.hpp"
#include "base/types.hpp"

// The solver's double-precision loops. They work on blocks: `width` columns, interleaved row by
// row, so that one pass over the edges serves every column. Each call handles one range of rows.
namespace graphreg {

constexpr int kMaxWidth = 16;

// The anchor of a row whose value is given.
constexpr double kHeld = __builtin_inf();

struct Range {
  Index begin, end;
};

// The problem as given: (L + diag(anchors)) x = b, with x fixed where the anchor is infinite.
struct SystemView {
  Index n;
  const Offset* offsets;
  const Index* columns;
  const double* weights;
  const double* anchors;
  const bool* stirred;  // unless null, x is the same on the other rows as on their neighbours
};

// L D L^T, with the columns of the unit triangle L stored below the diagonal.
struct FactorView {
  Index n;
  const Index* starts;
  const Index* rows;
  const double* values;
  const double* pivots;
};

// Up to three results for each column. Kernels add to them, or raise them where they are maxima.
struct Tally {
  double first[kMaxWidth], second[kMaxWidth], third[kMaxWidth];
};

struct Kernels {
  // r = b - A x. Tallies the maxima of |r|, |x| and the diagonal.
  void (*residual)(const SystemView&, Range, const double* b, const double* x, double* r, Tally&);
  // Adds up the squares of r scale.
  void (*squares)(Range, const double* r, const double* scale, double* sums);
  // x = (L D L^T)^-1 x. Eigen's own would read the factor once for each column.
  void (*solve_factored)(const FactorView&, double* x);
};

// The narrowest block that holds `columns`, of at most kMaxWidth.
constexpr int block_width(int columns) { return columns <= 2 ? columns : (columns + 3) / 4 * 4; }

GRAPHREG_DECLARE_PER_ISA(const Kernels& kernels_of_width(int width))

}  // namespace graphreg
