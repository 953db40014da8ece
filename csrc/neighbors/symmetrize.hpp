#pragma once

#include "graph/assemble.hpp"

namespace graphreg {

// In place of a weight: the edge weighs 1 in both directions, whichever lists it.
constexpr double kBetweenCopies = -1;

// Merges each directed edge with its reverse, which weighs 0 if it is missing. Rows may be in any
// order, and hold repeats and negative columns, which are ignored.
//
// Rows that are already grouped by source need only half the memory of assemble_matrix, and this
// step is the peak of building a graph from features.
Csr symmetrize(Csr directed, Merge rule, Runtime& runtime);

}  // namespace graphreg
