#pragma once

#include "linalg/setup.hpp"

namespace graphreg {

// Returns the corrector for L + diag(anchors), whatever the range of the weights.
//
// A cluster tied to the rest by faint edges leaves no trace in a residual's norm, and rounding in
// its heavy edges drowns what should set its value. So such clusters are solved in bands of scale.
// Each band holds one row of every cluster too faint for it. The next band merges all that is
// joined by heavy edges, and corrects those clusters from a residual in which only the edges
// between them appear. Bands overlap, so a few sweeps through them converge.
//
// Most graphs have a single band, and get the plain corrector of `setup`.
std::unique_ptr<Corrector> corrector_for_all_scales(Setup& setup, const WeightRange& range,
                                                    const double* anchors, Method method,
                                                    Runtime& runtime);

}  // namespace graphreg
