#pragma once

#include "base/dispatch.hpp"
#include "base/types.hpp"

// The solver's inner loops. They work on blocks: `width` columns, interleaved row by row, so that
// one pass over the edges serves every column. Each call handles one range of rows.
namespace graphreg {

constexpr int kMaxWidth = 16;

// The anchor of a row whose value is given.
constexpr double kHeld = __builtin_inf();

struct Range {
  Index begin, end;
};

struct Edge {
  Index to;
  float weight;
};

// A row's edges to its own part come first, and then those to other parts.
struct RowRuns {
  Index inside, all;
};

// Two parts sweep at once, each with the other's old values. The ends of a heavy edge between them
// would swap values for ever, so this share of such an edge is added to both diagonals.
constexpr float kDamping = 0.5f;

// A single-precision Laplacian plus a diagonal. A row whose `inverse_diagonal` is 0 is held at 0.
struct LevelView {
  const Offset* starts;
  const RowRuns* runs;
  const Edge* edges;
  const float* excess;
  const float* inverse_diagonal;
  const bool* coarsened;  // whether the row takes part in the next level
};

// The problem as given: (L + diag(anchors)) x = b, with x fixed where the anchor is infinite.
struct SystemView {
  const Offset* offsets;
  const Index* columns;
  const double* weights;
  const double* anchors;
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

// The vectors of conjugate gradients: z is the preconditioned residual and p the direction.
struct CgVectors {
  float *x, *r, *z, *az, *p, *ap;
};

struct Kernels {
  // x = one forward Gauss-Seidel sweep from zero, and left = r - A x but for other parts' values.
  void (*sweep_forward)(const LevelView&, Range, const float* r, float* x, float* left);
  void (*complete_left)(const LevelView&, Range, const float* x, float* left);
  // Sums the coarsened members of each aggregate.
  void (*restrict_sum)(const LevelView&, const Index* member_starts, const Index* members, Range,
                       const float* fine, float* coarse);
  // z = x + the coarse correction. Rows that other parts read get it in x too.
  void (*prolong_add)(const LevelView&, const Index* parents, Range, const float* coarse, float* x,
                      float* z);
  // One backward Gauss-Seidel sweep on z, with other parts' values from x.
  void (*sweep_backward)(const LevelView&, Range, const float* r, const float* x, float* z);

  // az = A z. Tallies z.r, z.az and, unless this is the first step, z.ap.
  void (*apply)(const LevelView&, Range, const CgVectors&, bool first, Tally&);
  // p = z - beta p, x += alpha p, r -= alpha A p. Tallies r.r, max |alpha p| and max |x|.
  void (*advance)(Range, const CgVectors&, const float* alpha, const float* beta, bool first,
                  Tally&);

  // r = b - A x. Tallies the maxima of |r|, |x| and the diagonal.
  void (*residual)(const SystemView&, Range, const double* b, const double* x, double* r, Tally&);
  // narrow = r scale. Tallies its squares.
  void (*narrow)(Range, const double* r, const double* scale, float* narrow, Tally&);
  // x += step scale.
  void (*widen_add)(Range, const float* step, const double* scale, double* x);
  // x = (L D L^T)^-1 x. Eigen's own would read the factor once for each column.
  void (*solve_factored)(const FactorView&, double* x);
};

// The narrowest block that holds `columns`, of at most kMaxWidth.
constexpr int block_width(int columns) { return columns <= 2 ? columns : (columns + 3) / 4 * 4; }

GRAPHREG_DECLARE_PER_ISA(const Kernels& kernels_of_width(int width))

}  // namespace graphreg
