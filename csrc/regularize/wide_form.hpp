#pragma once

#include "regularize/fit.hpp"
#include "spectral/elimination.hpp"
#include "spectral/penalty.hpp"

namespace graphreg {

// The kernel form, f = G E (E'GE + noise)^-1 y, in as many bits as it could need; or nothing, if
// that would take longer than about `budget` nanoseconds.
//
// With `top` the norm of G and `bottom` the least eigenvalue of the bracket, a relative error d in
// applying G moves f by at most d (top / bottom)^1.5. Both have bounds that are known beforehand,
// and G is applied without a subtraction, so that d does not depend on the weights. The precision
// is chosen from these, and nothing is estimated. The graph and the labels are read as the caller
// gave them, since even their rounding could be amplified.
std::optional<Attempt> solve_in_wide_numbers(const LabelledComponent& component, const Fit& fit,
                                             const Smoothness& smoothness, double budget,
                                             EliminationPlanner& planner, Runtime& runtime);

// Poisson learning's f = G E y, with a mean of zero by degree.
std::optional<Attempt> poisson_in_wide_numbers(const LabelledComponent& component, const Fit& fit,
                                               double budget, Runtime& runtime);

// As KernelForm::leave_one_out.
std::optional<Attempt> leave_one_out_in_wide_numbers(const LabelledComponent& component,
                                                     const Fit& fit, const Smoothness& smoothness,
                                                     double budget, EliminationPlanner& planner,
                                                     Runtime& runtime);

}  // namespace graphreg
