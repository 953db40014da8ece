#pragma once

#include "pnorm/linearization.hpp"
#include "pnorm/spanning_tree.hpp"
#include "pnorm/step_solver.hpp"

namespace graphreg::pnorm {

// When the voltages will do. Both conditions must hold.
struct Target {
  double change;    // on the largest change that the last step asked of any row
  double residual;  // see Linearization::residual
  int patience;     // steps in a row that may pass without real progress
};

// What has been spent on one column.
struct Effort {
  int steps = 0;  // on the whole network
  int linear_iterations = 0;
  bool used_cg = false;
};

// Newton's method on one network. It settles the rows that a linear solve can be trusted with, and
// tree() shows the rest.
class Newton {
 public:
  Newton(const Network& network, Method method, Runtime& runtime);

  // Returns whether the target was met within `max_steps`, without stalling.
  bool run(const Law& law, const Target& target, int max_steps, Voltages& x, Effort& effort);

  // The tree of the last step.
  const SpanningTree& tree();
  // Whether floating clusters are looked for at every step, and not only at the end.
  bool is_wary() const { return wary_; }
  // At the x where run() stopped, or the one measured since.
  double residual() const { return lines_.residual(tree_ ? &*tree_ : nullptr); }
  void measure(const Law& law, const Voltages& x) { lines_.update(law, x, runtime_); }

 private:
  double step(const Law& law, Voltages& x, Effort& effort);
  void search_line(const Voltages& x, double longest, double negligible);

  const Network& network_;
  Runtime& runtime_;
  Linearization lines_;
  StepSolver solver_;
  std::optional<SpanningTree> tree_;
  bool wary_;
  Block step_;
  Voltages trial_;
  Buffer<bool> lopsided_;
};

}  // namespace graphreg::pnorm
