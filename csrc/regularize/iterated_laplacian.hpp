#pragma once

#include "regularize/components.hpp"

namespace graphreg {

// f = (J + mu L_g^power)^-1 J y, where W_g = D^-1 W D^-1 and L_g = I - D_g^-1 W_g. In the variable
// D_g^1/2 f, that is Tikhonov regularization with the normalised Laplacian of W_g.
Report fill_by_iterated_laplacian(const LabelledComponent& component, int power, double mu,
                                  const SolveOptions& options, Runtime& runtime);

}  // namespace graphreg
