#pragma once

#include "regularize/components.hpp"

namespace graphreg {

// Poisson learning: L f = the sums of the centred labels, with a degree-weighted mean of zero.
Report fill_by_poisson(const LabelledComponent& component, const SolveOptions& options,
                       Runtime& runtime);

}  // namespace graphreg
