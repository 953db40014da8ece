#pragma once

#include "graph/csr.hpp"

namespace graphreg {

// L^power, or (D^-1/2 L D^-1/2)^power, with sorted rows. A sample of the rows shows at once if the
// fill cannot fit, and then it throws TooLarge.
Csr laplacian_power(const CsrView& graph, int power, bool normalized, Runtime& runtime);

}  // namespace graphreg
