#pragma once

#include <limits>

#include "linalg/block.hpp"
#include "linalg/residual.hpp"

namespace graphreg {

// When a column needs no more work. Both conditions must hold.
struct Goal {
  PerColumn residual;  // on the residual's 2-norm
  PerColumn scale;     // the error is measured against this, or against max |x| if that is larger
  double error;        // on the largest error of any value, relative to the scale
  double rounding;     // the backward error that will do where the residual cannot be reached
};

constexpr double kUnknownError = std::numeric_limits<double>::infinity();

struct Correction {
  int iterations = 0;
  PerColumn error{};  // an estimate of the largest error left
};

// An approximate inverse of L + diag(anchors). refine() applies it until the goal is met.
class Corrector {
 public:
  virtual ~Corrector() = default;

  // Adds about A^-1 residual to x. It may stop early once it expects the goal to be met, and may
  // overwrite the residual's entries.
  virtual Correction correct(Residual& residual, const Goal& goal, int max_iterations, Block& x,
                             Runtime& runtime) = 0;
};

}  // namespace graphreg
