#pragma once

#include <functional>

#include "regularize/fit.hpp"
#include "spectral/penalty.hpp"

namespace graphreg {

// One way to pose a function of the Laplacian as a VertexForm. Costs are rough nanoseconds.
struct VertexPlan {
  double cost() const { return step_cost * steps; }

  double step_cost, steps;
  std::function<Attempt(int max_iterations)> run;
};

// Those that apply, the most promising first. They borrow the arguments. `rival` is the cost of
// another form.
std::vector<VertexPlan> vertex_plans(const Fit& fit, const Operator& a, const Penalty& penalty,
                                     const SolveOptions& options, double rival, Runtime& runtime);

}  // namespace graphreg
