#pragma once

#include "regularize/fit.hpp"
#include "spectral/grounded_inverse.hpp"
#include "spectral/penalty.hpp"

namespace graphreg {

// The kernel form of a power m without its kernel; or nothing, if that would take longer than about
// `budget` nanoseconds.
//
// The answer lies in the span of G^m E, where G is the pseudo-inverse of the Laplacian. That span
// is reached by m solves, with a new basis after each. The bases are triangular from the largest
// rows down, and no mean is ever taken from them, so an outlier's value of 1e100 costs the other
// rows no digits. The error is measured row by row, against a second run with noise added.
std::optional<Attempt> solve_in_subspace(const Fit& fit, const Operator& a, const Penalty& penalty,
                                         const SolveOptions& options, GroundedInverse::Bulk bulk,
                                         double budget, EliminationPlanner& planner,
                                         Runtime& runtime);

// As KernelForm::leave_one_out, by one such fit for each label.
std::optional<Attempt> leave_one_out_in_subspace(const Fit& fit, const Operator& a,
                                                 const Penalty& penalty,
                                                 const SolveOptions& options,
                                                 GroundedInverse::Bulk bulk, double budget,
                                                 EliminationPlanner& planner, Runtime& runtime);

}  // namespace graphreg
