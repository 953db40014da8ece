#pragma once

#include "linalg/corrector.hpp"

namespace graphreg {

struct Outcome {
  bool converged = false;
  int iterations = 0;
  bool corrected = false;  // whether x changed
};

// Corrects x until the goal holds for the true residual, which must be current and stays so.
//
// Some systems have no solution in double precision with a residual as small as the goal. There a
// column also counts as converged once its error is settled and its residual has stopped falling at
// the level of rounding.
Outcome refine(Corrector& corrector, Residual& residual, const Goal& goal, int max_iterations,
               Block& x, Runtime& runtime);

}  // namespace graphreg
