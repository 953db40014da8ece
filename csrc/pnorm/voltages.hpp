#pragma once

#include "regularize/components.hpp"

namespace graphreg::pnorm {

// Minimise the sum over edges of w^(weight_power m) |drop|^(m + 1), with the labels held.
struct Problem {
  double m;
  double weight_power;
  const double* start;  // null, or a row of values for each vertex
  double start_m;       // the m that `start` solves, or 0 if it is only a guess
  bool wants_currents;
};

struct Answer {
  Filled filled;  // its iterations are Newton steps
  int linear_iterations = 0;
  // For each column: the energy's natural logarithm, and the relative duality gap.
  Buffer<double> log_energy, gap;
  // If wanted: every edge in both directions, and a row of currents for each column.
  Buffer<Index> sources, targets;
  Buffer<double> currents;
};

// The labelled vertices must be distinct. `options.max_iterations` counts Newton steps.
Answer solve_voltages(GraphSolver& solver, const Labels& labels, const Problem& problem,
                      const SolveOptions& options, Runtime& runtime);

}  // namespace graphreg::pnorm
