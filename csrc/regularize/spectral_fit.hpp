#pragma once

#include "regularize/fit.hpp"
#include "spectral/penalty.hpp"

namespace graphreg {

// Solves a fit whose S is a function of the Laplacian. The kernel form costs more with each label,
// and the vertex form more with each power. So the vertex form gets the time that the kernel form
// would take, if that is likely to be enough.
Attempt solve_spectral_fit(const Fit& fit, const std::shared_ptr<const Operator>& a,
                           const Smoothness& smoothness, const SolveOptions& options,
                           Runtime& runtime);

// Tikhonov regularization with such an S, or interpolation if gamma is 0.
Report regularize_spectral(const LabelledComponent& component, double gamma,
                           const Smoothness& smoothness, bool mean_zero,
                           const SolveOptions& options, Runtime& runtime);

}  // namespace graphreg
