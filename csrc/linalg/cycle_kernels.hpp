#pragma once

#include "linalg/kernels.hpp"

// The single-precision loops of multilevel CG. They take the rows a slice at a time: its rows go
// through their edges in step, which hides the latency of each sum and makes branches rare.
namespace graphreg {

constexpr Index kSliceRows = 8;

// One edge from each row of a slice. A row that has run out has weight 0 and leads to the zero row.
struct alignas(64) EdgeStep {
  Index to[kSliceRows];
  float weight[kSliceRows];
};

// The kernels look this far past a level's last step, to ask for rows early.
constexpr int kStepsPastEnd = 16;

struct Slice {
  Offset start;  // among the level's steps
  Index length;
  bool crosses;  // whether an edge leads to another part of the same phase
};

// The rows of a slice, like those of different parts, are relaxed at once, from each other's old
// values. The ends of a heavy edge between them would swap values for ever. So a row that has only
// such edges gets this share of them added to its diagonal, and a row with fewer gets much less.
constexpr float kDamping = 0.5f;

// A Laplacian plus a diagonal. A row whose `inverse_diagonal` is 0 is held at 0.
struct LevelView {
  Index zero_row;  // the first past the slices
  Index stride;    // the rows from one vector to the next
  const Slice* slices;
  const EdgeStep* steps;
  const float* excess;
  const float* inverse_diagonal;
  const Index* parents;  // in the next level's vectors
};

// The vectors of conjugate gradients: z is the preconditioned residual and p the direction.
//
// az lies one stride before z, and an edge that crosses has the stride subtracted from `to`.
// So a sweep on z reads other parts' values from az, which holds a copy that does not change.
struct CgVectors {
  float *az, *z, *p, *ap, *x, *r;
};

// Each call handles one range of whole slices.
struct CycleKernels {
  int width;  // of the single-precision vectors, which may be padded further than the block

  // Adds each row of r to its parent's row of `coarse`.
  void (*restrict_residual)(const LevelView&, Range, const CgVectors&, float* coarse);
  // z = a first guess, from r and from the parent's row of `coarse` unless that is null.
  void (*prolong)(const LevelView&, Range, const CgVectors&, const float* coarse);
  // One Gauss-Seidel sweep on z.
  void (*sweep)(const LevelView&, Range, const CgVectors&);
  // Renews the copy of z that other parts read. `prolong` does so itself.
  void (*share)(const LevelView&, Range, const CgVectors&);

  // az = A z. Tallies z.r, z.az and, unless this is the first step, z.ap.
  void (*apply)(const LevelView&, Range, const CgVectors&, bool first, Tally&);
  // p = z - beta p, x += alpha p, r -= alpha A p. Tallies r.r, max |alpha p| and max |x|.
  void (*advance)(Range, const CgVectors&, const float* alpha, const float* beta, bool first,
                  Tally&);
  // The same for x alone, in a second step that is the last.
  void (*conclude)(Range, const CgVectors&, const float* alpha, const float* beta);

  // These two take any rows, and double-precision rows that are `pitch` numbers apart.
  // single[i] = from[sources[i]] scale.
  void (*narrow)(Range, const Index* sources, const double* from, int pitch, const double* scale,
                 float* single);
  // to[i] += single[sources[i]] scale.
  void (*widen_add)(Range, const Index* sources, const float* single, const double* scale,
                    double* to, int pitch);
};

GRAPHREG_DECLARE_PER_ISA(const CycleKernels& cycle_kernels_of_width(int width))

}  // namespace graphreg
