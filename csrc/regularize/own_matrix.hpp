#pragma once

#include "regularize/components.hpp"

namespace graphreg {

// Both algorithms with the caller's own S, given as symmetric rows in the caller's numbering.
Report regularize_own_matrix(const LabelledComponent& component, double gamma, const Graph& graph,
                             const CsrView& matrix, bool mean_zero, const SolveOptions& options,
                             Runtime& runtime);

}  // namespace graphreg
