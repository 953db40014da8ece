#pragma once

#include "pnorm/certificate.hpp"
#include "pnorm/newton.hpp"

namespace graphreg::pnorm {

// Minimises a network's energy at every scale, for any number of columns in turn.
//
// Bands. One linear solve resolves slopes over some fifteen decades, and currents can span
// thousands. So once Newton's method has settled, all that it resolved is contracted, and what is
// left is solved as a network of its own, in its own unit; and so on down. Each band hardly affects
// those above it, so a sweep or two through them suffices.
//
// Continuation. The exponent m moves to its goal in stages, each solved roughly. That fails where
// m is large and some edges are far heavier than their neighbours: the error that a step leaves
// across such an edge drives more current than the labels do. The cure, at several times the cost,
// is to widen the law's straight part until it covers those errors, and narrow it as they shrink.
class Minimizer {
 public:
  using Progress = std::function<void(double fraction)>;

  Minimizer(const Network& network, const SolveOptions& options, Runtime& runtime);

  // x has the held values. If `known_m` is positive, it also has about the answer for that m.
  // Returns whether it converged.
  bool solve(double m, double known_m, Voltages& x, const Progress& progress);

  // These describe the last solve.
  const Effort& effort() const { return effort_; }
  double residual() const { return residual_; }
  const Certificate& certificate() const { return *certificate_; }

 private:
  void move_exponent(double from, double to, Voltages& x, const Progress& progress);
  void narrow_straight_part(double m, Voltages& x, const Progress& progress);
  void solve_roughly(double m, Voltages& x);
  bool finish(double m, int patience, Voltages& x);
  bool sweep(const Law& law, const Target& target, int max_sweeps, Voltages& x);
  double solve_lower_bands(const Law& law, const Target& target, Voltages& x);
  int steps_left() const { return options_.max_iterations - effort_.steps; }

  const Network& network_;
  SolveOptions options_;
  Runtime& runtime_;
  Newton newton_;
  Effort effort_;
  double residual_ = 0;
  std::optional<Certificate> certificate_;
};

}  // namespace graphreg::pnorm
