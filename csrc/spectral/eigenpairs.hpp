#pragma once

#include "linalg/graph_solver.hpp"

namespace graphreg {

struct LowEigenpairs {
  Buffer<double> values;
  Buffer<double> vectors;  // a row for each vertex, in the caller's order
  bool converged = true;
};

// The `count` lowest eigenpairs of a whole graph's Laplacian. Each vector lives on one component,
// and its largest entry is positive. The components' null vectors come first.
LowEigenpairs low_eigenpairs(GraphSolver& solver, Index count, bool normalized,
                             const SolveOptions& options, Runtime& runtime);

}  // namespace graphreg
