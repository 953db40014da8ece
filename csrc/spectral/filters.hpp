#pragma once

#include "linalg/graph_solver.hpp"
#include "spectral/series.hpp"

// Functions of a whole graph's normalised Laplacian N, applied to many signals at once.
namespace graphreg {

// `count` signals one after another, each with a value for every vertex in the caller's order.
struct Signals {
  const float* values;
  Offset count;
};

// (N + shift)^-1 x, as well as the options allow.
Buffer<float> resolve(GraphSolver& solver, Signals x, double shift, const SolveOptions& options,
                      Runtime& runtime);

// series(N / 2) x.
Buffer<float> filter(GraphSolver& solver, Signals x, const Series& series, Runtime& runtime);

}  // namespace graphreg
