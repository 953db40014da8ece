#pragma once

#include "graph/csr.hpp"

namespace graphreg {

// The most hops between two vertices of a connected graph. A few searches bound most vertices'
// eccentricities, and the rest are searched from many at a time.
Index diameter(const CsrView& graph, Runtime& runtime);

}  // namespace graphreg
