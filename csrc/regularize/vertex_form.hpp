#pragma once

#include <functional>

#include "regularize/fit.hpp"

namespace graphreg {

// Both algorithms as one system over all vertices: (S + E) f = E y + mu u, where the diagonal E
// anchors the labels, and mu makes f orthogonal to u. Its cost does not grow with the labels.
struct VertexForm {
  using Map = std::function<Dense(DenseIn)>;

  static constexpr double kLogWeakest = -230;

  // Anchors of exp(log_strength) for each label, where S's largest eigenvalue is about 1. They are
  // no weaker than exp(kLogWeakest).
  static Vector anchors_for(const Fit& fit, Index n, double log_strength);

  // Preconditioned conjugate gradients. On an ill-conditioned system a small residual proves
  // little, so one more column has a known solution, and its error stands for the others'.
  Attempt solve(const Fit& fit, double tol, int max_iterations, Runtime& runtime) const;
  // The same where `precondition` is a Cholesky factor, whose few steps count as a direct solve.
  Attempt solve_with_factor(const Fit& fit, double tol, Runtime& runtime) const;

  Map apply;              // S x
  Map precondition;       // about (S + E)^-1 r; zero on held rows if r is
  Vector anchors;         // kHeld holds a row at its label
  Vector constraint;      // u
  double softness = 0;    // if positive, (u'f)^2 / softness is added to the objective instead
  bool is_exact = false;  // whether `precondition` is the inverse, and vouches for its own accuracy
  bool is_uneven = false;  // whether weights differ so much that the probe may miss an error
};

}  // namespace graphreg
