#pragma once

#include "linalg/setup.hpp"

namespace graphreg {

// Where many rows are held, the graph of the others is so much smaller that setting it up and
// solving on it beats sweeping the whole graph. Returns such a corrector, or null if too few are.
std::unique_ptr<Corrector> corrector_of_free_rows(const CsrView& graph, const WeightRange& range,
                                                  const double* anchors, Method method,
                                                  Runtime& runtime);

}  // namespace graphreg
