#pragma once

#include "linalg/level.hpp"

namespace graphreg {

// Ever coarser copies of a graph, down to one without edges. It depends on the weights and the
// thread count alone, not on labels, so one serves every solve on that graph.
// An expander has just two levels: itself, and one row for all of it.
struct Hierarchy {
  Hierarchy(const CsrView& graph, double weight_unit, bool may_be_expander, Runtime& runtime);

  double unit;  // what a weight of 1 in the levels stands for
  int threads;
  std::vector<Level> levels;
};

}  // namespace graphreg
