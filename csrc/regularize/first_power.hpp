#pragma once

#include "regularize/components.hpp"

namespace graphreg {

// Tikhonov regularization with S = L, or interpolation if gamma is 0.
//
// Dividing Tikhonov's equations by k gamma gives (L + E) f = E y + mu 1, where E anchors each
// labelled vertex by its multiplicity over k gamma. Interpolation is E = infinity: the labelled
// rows are eliminated, and what is left is the Schur complement's system L_uu f_u = W_ul y + mu 1.
// For mean zero, the response to the right side 1 is one more column, and mu cancels the sum.
Report regularize_first_power(const LabelledComponent& component, double gamma, bool mean_zero,
                              const SolveOptions& options, Runtime& runtime);

// Writes each label's residual at its vertex, by one fit for each with k gamma held fixed.
Report leave_one_out_by_first_power(const LabelledComponent& component, double gamma,
                                    bool mean_zero, const SolveOptions& options, Runtime& runtime);

}  // namespace graphreg
